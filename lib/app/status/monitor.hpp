#pragma once

#include "lib/app/status/status.hpp"
#include "lib/app/web/server.hpp"
#include "lib/base/event_loop.hpp"

namespace tailrace {

// The service's HTTP endpoints, where the config asks for them. It outlasts the engines that it reports on.
class Monitor {
 public:
  using Probe = std::function<Status()>;

  // While this lives, the status is what `probe` gives. It is called on other threads.
  class Watch {
   public:
    Watch(Monitor& monitor, Probe probe) : monitor_{monitor}, previous_{monitor.exchange(std::move(probe))} {}
    Watch(const Watch&) = delete;
    ~Watch() { monitor_.exchange(std::move(previous_)); }

   private:
    Monitor& monitor_;
    Probe previous_;
  };

  // Throws SetupError if it cannot listen.
  Monitor(const std::optional<HttpConfig>& config, const Health& health);

 private:
  struct Sample {
    std::chrono::system_clock::time_point time;
    double lag_seconds;
    double documents_per_second;
    bool is_lag_known;
  };

  Probe exchange(Probe probe);
  Status look();
  void take_sample();
  std::string status_with_history();
  web::Reply answer(std::string_view path, std::string_view query);

  std::mutex mutex_;
  Probe probe_;
  std::deque<Sample> history_;
  uint64_t sent_at_last_sample_ = 0;
  Clock::time_point last_sample_time_;
  std::optional<web::Server> server_;
  AsyncTask sampler_;
};

}  // namespace tailrace
