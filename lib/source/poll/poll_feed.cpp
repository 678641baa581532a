#include "lib/source/poll/poll_feed.hpp"

#include "lib/base/log.hpp"
#include "lib/source/poll/poll_schedule.hpp"
#include "lib/source/poll/queries.hpp"

namespace tailrace::polling {
namespace {

// Shorter than any server's wait_timeout.
constexpr auto kLongestIdleSession = 20s;

class PollFeed final : public Feed {
 public:
  PollFeed(const Config& config, const Span& span) : config_{config}, span_{span} {
    if (!span.from.empty())
      throw SetupError{"polling has no position for --from", "leave it out, or start again with --clean-run"};
    if (!span.until.empty() && span.until != "end")
      throw SetupError{"polling has no position for --until", "give --until end to poll once"};
    for (const Rule& rule : config.rules) {
      if (const auto doubt = doubt_about_query(rule, config.source.vendor)) log::warning("{}", doubt->what());
    }
  }

  void run(Intake& intake, const std::stop_token& stop) override {
    PollSchedule schedule{config_, intake, span_, stop};
    intake.health().persist("source", stop, [&] { schedule.open(opened_ ? Binding::lenient : Binding::strict); });
    if (!std::exchange(opened_, true)) log::info("polling {}", config_.source.address());
    span_.clean_run = false;
    const bool once = !span_.until.empty();
    while (true) {
      const uint64_t asked = fences_asked_;
      intake.health().persist("source", stop, [&] { schedule.do_round(once || asked > fences_passed_); });
      fences_passed_ = once ? UINT64_MAX : asked;
      if (once) return;
      const auto pause = schedule.next_round() - Clock::now();
      if (pause > kLongestIdleSession) schedule.hang_up();
      wakeup_.wait(pause, stop);
      throw_if_stopped(stop);
    }
  }

  std::function<bool()> fence(const std::stop_token& /*stop*/) override {
    const uint64_t number = ++fences_asked_;
    wakeup_.notify();
    return [this, number] { return fences_passed_ >= number; };
  }

 private:
  const Config& config_;
  Span span_;
  bool opened_ = false;
  Wakeup wakeup_;
  std::atomic<uint64_t> fences_asked_ = 0;
  std::atomic<uint64_t> fences_passed_ = 0;
};

}  // namespace

std::unique_ptr<Feed> open_feed(const Config& config, const Feed::Span& span) {
  return std::make_unique<PollFeed>(config, span);
}

}  // namespace tailrace::polling
