#pragma once

#include <algorithm>
#include <chrono>
#include <ostream>
#include <string>
#include <thread>

#include "test/harness/files.hpp"

namespace tailrace::test {

using namespace std::chrono_literals;

// Generous, because tests share their cores; a passing test never waits this long.
inline const std::chrono::seconds kPatience{std::stoi(environment("TAILRACE_TEST_PATIENCE", "90"))};

// A yes or no that explains itself when CHECK prints it.
struct [[nodiscard]] Verdict {
  bool holds = true;
  std::string detail = "true";

  explicit operator bool() const { return holds; }
  friend std::ostream& operator<<(std::ostream& out, const Verdict& verdict) { return out << verdict.detail; }
};

// Asks until the answer is yes or the time is up, and returns the last answer.
template <typename Question>
[[nodiscard]] auto eventually(Question ask, std::chrono::seconds patience = kPatience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (auto pause = 20ms;; pause = std::min(2 * pause, 640ms)) {
    auto answer = ask();
    if (answer || std::chrono::steady_clock::now() > deadline) return answer;
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace tailrace::test
