#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/wait.hpp"

namespace tailrace {

// Knows what is out of order, and logs it once when it starts and once when it clears. Thread-safe.
class Health {
 public:
  struct Trouble {
    std::string subject;
    std::string message;
    std::chrono::system_clock::time_point since;
  };

  // `patience` is how long a trouble may last before fail() throws; the service has no such limit.
  explicit Health(std::optional<Clock::duration> patience = std::nullopt) : patience_{patience} {}

  void fail(const std::string& subject, const std::string& message);
  void clear(const std::string& subject);
  // Logs a warning that needs no retry, and keeps it among the recent ones.
  void note(const std::string& subject, const std::string& message);

  std::vector<Trouble> troubles() const;
  std::vector<Trouble> recent() const;

  // Calls `attempt` until it ends in something other than an Outage.
  template <typename Attempt>
  auto persist(const std::string& subject, const std::stop_token& stop, Attempt&& attempt) {
    for (Backoff backoff;; sleep_for(backoff.next(), stop)) {
      try {
        if constexpr (std::is_void_v<std::invoke_result_t<Attempt>>) {
          attempt();
          return clear(subject);
        } else {
          auto result = attempt();
          clear(subject);
          return result;
        }
      } catch (const Outage& outage) {
        fail(subject, outage.what());
      }
    }
  }

 private:
  struct Record {
    Trouble trouble;
    std::optional<Clock::time_point> began;  // Empty while all is well.
    std::optional<Clock::time_point> ended;
    bool logged = false;
  };

  void remember(Trouble trouble);

  const std::optional<Clock::duration> patience_;
  mutable std::mutex mutex_;
  std::map<std::string, Record> records_;
  std::deque<Trouble> recent_;
};

}  // namespace tailrace
