#pragma once

#include "lib/base/thread_group.hpp"
#include "lib/engine/engine.hpp"

namespace tailrace {

// Runs an engine. The feed, the table readers and the sender get a thread each, and the caller's thread supervises
// them and keeps the checkpoint.
class Runner {
 public:
  enum class Lifetime {
    service,   // It waits out any outage, and ends only when it is stopped.
    one_shot,  // It ends once the feed and the command have ended, and all is delivered.
  };

  // A command runs on its own thread. After it returns, the feed is stopped once it has caught up with the source.
  using Command = std::function<void(const std::stop_token&)>;

  Runner(const Config& config, Lifetime lifetime, Engine::Options options, const Engine::Ports& ports,
         Checkpoint stored);

  Engine& engine() { return engine_; }
  // Returns true when the work is done. On a stop request it drains, saves, and returns false.
  bool run(const std::stop_token& stop, const Command& command = {});

 private:
  void start_feed_and_reader();
  void stop_feed_and_reader();
  void run_feed(const std::stop_token& stop);
  bool supervise(bool has_command, const std::stop_token& stop);
  void change_layout(const std::stop_token& stop);
  bool is_done(bool has_command);
  void wait_until(const std::function<bool()>& holds, const std::stop_token& stop);
  void drain();
  void save_last();

  const Clock::duration patience_;
  const Lifetime lifetime_;
  const bool reads_tables_;
  const Engine::Ports ports_;
  Wakeup wakeup_;
  Engine engine_;

  ThreadGroup background_{wakeup_};
  ThreadGroup reader_{wakeup_};
  ThreadGroup feed_{wakeup_};
  ThreadGroup command_{wakeup_};
};

}  // namespace tailrace
