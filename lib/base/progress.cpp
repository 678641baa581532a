#include "lib/base/progress.hpp"

#include <unistd.h>

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

constexpr auto kDrawEvery = 200ms;
constexpr auto kLogEvery = 10s;
constexpr int kBarWidth = 24;

std::string describe_span(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
  return fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

std::string with_commas(uint64_t number) {
  return number < 1000 ? std::to_string(number) : fmt::format("{},{:03}", with_commas(number / 1000), number % 1000);
}

std::string describe_progress(double done, double total, double per_second, std::string_view unit, double unit_size) {
  auto rate = fmt::format("{} {} a second", with_commas(static_cast<uint64_t>(per_second / unit_size)), unit);
  if (total <= done || per_second <= 0) return rate;
  return fmt::format("{:.0f}%, {}, {} left", 100 * done / total, rate, describe_span((total - done) / per_second));
}

ProgressDisplay::ProgressDisplay()
    : on_terminal_{isatty(STDERR_FILENO) == 1}, next_{Clock::now() + (on_terminal_ ? kDrawEvery : kLogEvery)} {}

ProgressDisplay::~ProgressDisplay() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
}

void ProgressDisplay::show(const std::string& text, double fraction) {
  if (!is_due()) return;
  next_ = Clock::now() + (on_terminal_ ? kDrawEvery : kLogEvery);
  if (!on_terminal_) return log::info("{}", text);
  const auto filled = static_cast<size_t>(std::clamp(fraction, 0.0, 1.0) * kBarWidth);
  const auto bar = fraction < 0 ? "" : fmt::format("[{:<{}}] ", std::string(filled, '#'), kBarWidth);
  // Line wrapping is turned off, and the cursor is left at the start so that a log line overwrites the bar.
  std::fputs(fmt::format("\r\x1b[K\x1b[?7l{}{}\x1b[?7h\r", bar, text).c_str(), stderr);
  drawn_ = true;
}

}  // namespace tailrace
