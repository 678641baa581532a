#pragma once

#include <string>

#include "lib/base/wait.hpp"

namespace tailrace {

// "42%, 18,000 rows a second, 2 min left". With no `total` there is only the rate.
std::string describe_progress(double done, double total, double per_second, std::string_view unit,
                              double unit_size = 1);
std::string with_commas(uint64_t number);

// Shows the progress of long work: a bar on a terminal, and otherwise a periodic log line.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  bool is_due() const { return Clock::now() >= next_; }
  // `fraction` is negative if it is not known.
  void show(const std::string& text, double fraction);
  // Like show(), but only on a terminal. It is for work that logs its own progress.
  void draw(const std::string& text, double fraction) {
    if (on_terminal_) show(text, fraction);
  }

 private:
  const bool on_terminal_;
  Clock::time_point next_;
  bool drawn_ = false;
};

}  // namespace tailrace
