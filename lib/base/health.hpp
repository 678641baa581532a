#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/wait.hpp"

namespace tailrace {

// Tracks *troubles*, which are ongoing failures. It logs each once when it starts and once when it clears. Thread-safe.
class Health {
 public:
  struct Trouble {
    std::string subject;
    std::string message;
    std::chrono::system_clock::time_point since;
    std::string index;                  // The one index that it holds up. Empty if it holds up all of them.
    std::optional<SetupError> refusal;  // Set if a server refused, so that waiting alone will not help.
  };

  // `patience` is how long a trouble may last before fail() throws. The service has no such limit.
  explicit Health(std::optional<Clock::duration> patience = std::nullopt) : patience_{patience} {}

  void fail(const std::string& subject, const std::string& message);
  // Records a trouble of one index or, with an empty name, of all. It leaves giving up to whoever waits for the work.
  void fail(const std::string& subject, const std::exception& error, const std::string& index);
  void clear(const std::string& subject);
  // Ends a trouble that nobody watches any longer, without saying that it has recovered.
  void withdraw(const std::string& subject);
  // Logs a warning that needs no retry, and keeps it among the recent ones.
  void note(const std::string& subject, const std::string& message);

  std::vector<Trouble> troubles() const;
  std::vector<Trouble> recent() const;

  // Calls `attempt`, with backoff, until it returns or throws something other than an Outage.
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

  Clock::duration record(Trouble trouble);
  void remember(Trouble trouble);

  const std::optional<Clock::duration> patience_;
  mutable std::mutex mutex_;
  std::map<std::string, Record> records_;
  std::deque<Trouble> recent_;
};

// Throws if it is no use waiting any longer: the trouble is a refusal, or has lasted for `patience` since `from`.
void give_up_if_lasting(const Health::Trouble& trouble, Clock::duration patience,
                        std::chrono::system_clock::time_point from = {});

}  // namespace tailrace
