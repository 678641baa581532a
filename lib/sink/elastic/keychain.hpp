#pragma once

#include <functional>
#include <memory>

#include "lib/base/wait.hpp"
#include "lib/config/config.hpp"
#include "lib/sink/elastic/credentials.hpp"

namespace tailrace {

// Holds the credentials for a cluster. It fetches new ones on a thread of its own, so that a slow command or token
// service holds up no request while the old ones last. Thread-safe.
class Keychain {
 public:
  using Held = std::shared_ptr<const Credentials>;

  explicit Keychain(const SinkConfig& config);

  // Returns null if the caller, who has waited `since` then, has to ask again. If the fetch has failed, it throws
  // SetupError or Outage.
  Held get(Clock::time_point since);
  // Call it when the cluster has refused these. Returns whether get() may give others.
  bool discard(const Held& refused);
  // Has the next get() begin a fetch, and keeps the present credentials until that succeeds.
  void renew();

 private:
  using WallClock = std::chrono::system_clock;

  struct Failure {
    std::string cause;
    std::string remedy;  // Empty for an outage.
    Clock::time_point time;
  };

  void fetch(const std::stop_token& stop);
  void keep(Credentials fresh);
  void fail(Failure failure);

  std::function<Credentials(const std::stop_token&)> source_;  // Not set if the credentials are fixed.
  std::mutex mutex_;
  Held held_;
  WallClock::time_point renew_at_ = WallClock::time_point::max();
  WallClock::time_point usable_until_ = WallClock::time_point::max();
  std::optional<Failure> failure_;
  bool is_fetching_ = false;
  std::jthread fetcher_;
};

}  // namespace tailrace
