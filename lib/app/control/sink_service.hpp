#pragma once

#include <shared_mutex>

#include "lib/app/control/owner.hpp"
#include "lib/app/control/socket.hpp"
#include "lib/app/status/status.hpp"

namespace tailrace::control {

// The part of the service that keeps one sink. It runs one engine after another on a thread of its own, and keeps the
// state and the control socket in between.
class SinkService {
 public:
  // `handler` gets the requests that come to the socket. `wakeup` is notified when check() has news.
  SinkService(Feed::Span span, Handler handler, Wakeup& wakeup);
  ~SinkService() { end(); }

  // Only one thread may call these.

  // Drains and saves the present engine, and starts one for this config. With none, it only stops the engine.
  // It returns at once. With `names_sink`, each log line does so.
  void assign(std::optional<Config> config, bool names_sink);
  // Returns at once too.
  void end();
  // Returns false once it has ended. Throws what has ended it, if that was a failure.
  bool check();
  // Whether the last assign() has been carried out, or has come as far as it can without another server or process.
  bool is_settled();
  // Why the engine does not start. It is tried again every few seconds.
  std::optional<SetupError> refusal();
  // Makes the refusal a trouble, for a service that goes on in spite of it.
  void report_refusal();

  // Any thread may call these.

  Status status();
  // If the engine is replaced meanwhile, the next one serves the request again.
  boost::json::value serve(const boost::json::value& request, const ProgressHandler& progress,
                           const std::stop_token& stop);

 private:
  // The time under one config.
  struct Term {
    std::optional<Config> config;
    log::Context log_context;
    Health health;
    std::stop_source end;
    std::atomic<bool> has_begun = false;
    std::optional<SetupError> refusal;  // Guarded by mutex_.
  };
  struct Running {
    Term& term;
    Engine& engine;
    std::stop_source end;
  };
  class Presence;

  std::shared_ptr<Term> current_term();
  void run();
  void run_term(const std::shared_ptr<Term>& term);
  void take_state(const std::shared_ptr<Term>& term);
  void drop_state();
  void run_engine(Term& term, Feed& feed);

  const Handler handler_;
  Wakeup& wakeup_;
  Feed::Span span_;
  bool has_opened_ = false;  // Of the present attempt.

  std::mutex mutex_;
  std::shared_ptr<Term> term_ = std::make_shared<Term>();
  bool is_ending_ = false;
  std::shared_ptr<Term> store_term_;  // The store refers to its config.
  std::shared_ptr<Store> store_;

  std::shared_mutex running_mutex_;  // Shared by all who use the engine.
  Running* running_ = nullptr;

  std::optional<Server> server_;  // Set while the state is ours.
  ThreadGroup thread_{wakeup_};
};

}  // namespace tailrace::control
