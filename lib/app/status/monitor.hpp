#pragma once

#include "lib/app/status/overview.hpp"
#include "lib/app/web/server.hpp"
#include "lib/base/event_loop.hpp"

namespace tailrace {

// The service's HTTP endpoints, where the config asks for them. It outlasts the engines that it reports on.
class Monitor {
 public:
  // `look` is called on other threads. Throws SetupError if it cannot listen.
  Monitor(const std::optional<HttpConfig>& config, std::function<Overview()> look);

 private:
  struct Sample {
    std::chrono::system_clock::time_point time;
    double lag_seconds;
    double documents_per_second;
    bool is_lag_known;
  };
  struct History {
    std::deque<Sample> samples;
    uint64_t sent_at_last_sample = 0;
  };

  void take_samples();
  std::string status(bool with_history);
  web::Reply answer(std::string_view path, std::string_view query);

  const std::function<Overview()> look_;
  std::mutex mutex_;
  std::map<std::string, History> histories_;  // By sink.
  Clock::time_point last_sample_time_;
  std::optional<web::Server> server_;
  AsyncTask sampler_;
};

}  // namespace tailrace
