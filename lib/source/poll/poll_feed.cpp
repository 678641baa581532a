#include "lib/source/poll/poll_feed.hpp"

#include "lib/base/log.hpp"
#include "lib/source/poll/poll_schedule.hpp"

namespace tailrace::polling {
namespace {

// This is shorter than any server's wait_timeout.
constexpr auto kLongestIdleSession = 20s;

class PollFeed final : public Feed {
 public:
  PollFeed(const SourceConfig& source, const Span& span, Health& health)
      : source_{source}, health_{health}, span_{span} {
    if (!span.from.empty())
      throw SetupError{"polling has no position for --from", "leave it out, or start again with --clean-run"};
    if (!span.until.empty() && span.until != "end")
      throw SetupError{"polling has no position for --until", "give --until end to poll once"};
  }

  void run(Receiver& receiver, const std::stop_token& stop) override {
    PollSchedule schedule{source_, receiver, health_, span_};
    health_.persist(kSourceSubject, stop, [&] { schedule.open(opened_ ? Binding::lenient : Binding::strict); });
    if (!std::exchange(opened_, true)) {
      log::info("polling {}", source_.address());
    }
    span_.clean_run = false;
    const bool once = !span_.until.empty();
    while (true) {
      const uint64_t asked = fences_asked_;
      const bool is_awaited = once || asked > fences_passed_;
      health_.persist(kSourceSubject, stop, [&] {
        if (!schedule.do_round(is_awaited) && is_awaited) throw Outage{"some tables could not be polled"};
      });
      fences_passed_ = once ? UINT64_MAX : asked;
      if (once) return;
      const auto pause = schedule.next_round() - Clock::now();
      if (pause > kLongestIdleSession) schedule.disconnect();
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
  const SourceConfig& source_;
  Health& health_;
  Span span_;
  bool opened_ = false;
  Wakeup wakeup_;
  std::atomic<uint64_t> fences_asked_ = 0;
  std::atomic<uint64_t> fences_passed_ = 0;
};

}  // namespace

std::unique_ptr<Feed> open_feed(const SourceConfig& source, const Feed::Span& span, Health& health) {
  return std::make_unique<PollFeed>(source, span, health);
}

}  // namespace tailrace::polling
