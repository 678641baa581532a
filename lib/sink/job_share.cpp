#include "lib/sink/job_share.hpp"

namespace tailrace {
namespace {

constexpr auto kLimitLasts = 1min;
constexpr auto kShortRequest = 15ms;
// On a distant or slow sink, requests may take longer, so that jobs do not lose most of their rate.
constexpr int kOverheadsPerRequest = 5;
// This often a request is small, to measure the overhead anew.
constexpr uint64_t kRequestsPerProbe = 100;

}  // namespace

void JobShare::note_change(Clock::time_point now) { limited_until_ = now + kLimitLasts; }

size_t JobShare::next(Clock::time_point now) {
  if (now >= limited_until_) return SIZE_MAX;
  return requests_++ % kRequestsPerProbe == 0 ? kSmallestBytes : bytes_;
}

void JobShare::note_reply(size_t bytes, size_t job_bytes, Clock::duration took) {
  if (bytes <= 2 * kSmallestBytes) overhead_ = std::min(took, overhead_ * 5 / 4);
  const auto wanted = std::max<Clock::duration>(kShortRequest, kOverheadsPerRequest * overhead_);
  // The time says little about the share if changes filled the request, or if it was both small and quick.
  if (2 * job_bytes < bytes || (job_bytes < bytes_ && took <= wanted)) return;
  const double fitting = static_cast<double>(job_bytes) * in_seconds(wanted) / in_seconds(took + 1us);
  // Times vary, so it goes only a part of the way.
  bytes_ = std::max(kSmallestBytes, (3 * bytes_ + static_cast<size_t>(fitting)) / 4);
}

}  // namespace tailrace
