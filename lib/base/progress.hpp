#pragma once

#include <string>

#include "lib/base/wait.hpp"

namespace tailrace {

// "42%, 18,000 rows a second, 2 min left". With no `total` there is only the rate.
std::string describe_progress(double done, double total, double per_second, std::string_view unit,
                              double unit_size = 1);
std::string with_commas(uint64_t number);

// Shows how a long piece of work goes: a bar on a terminal, and elsewhere a log line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  bool is_due() const { return Clock::now() >= next_; }
  // `fraction` is negative where it is not known.
  void show(const std::string& text, double fraction);
  // Only on a terminal, for work that logs its progress by itself.
  void draw(const std::string& text, double fraction) {
    if (on_terminal_) show(text, fraction);
  }

 private:
  const bool on_terminal_;
  Clock::time_point next_;
  bool drawn_ = false;
};

}  // namespace tailrace
