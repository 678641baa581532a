#include "lib/engine/reader_loops.hpp"

#include "lib/engine/jobs/dirty_writer.hpp"

namespace tailrace {
namespace {

// This is shorter than any server's wait_timeout.
constexpr auto kLongestIdleSession = 20s;

// `work` returns whether it got something done, and `is_waiting` whether it waits for something that sends no wakeup.
void keep_working(JobContext& context, Wakeup& wakeup, const std::function<bool()>& work,
                  const std::function<bool()>& is_waiting) {
  for (auto last_busy = Clock::now();;) {
    throw_if_stopped(context.stop);
    if (work()) {
      last_busy = Clock::now();
      continue;
    }
    const auto idle = Clock::now() - last_busy;
    if (idle > kLongestIdleSession) context.reader.reset();
    // Most such conditions come true soon.
    wakeup.wait(is_waiting() ? std::clamp<Clock::duration>(idle / 4, 1ms, 100ms) : 1s, context.stop);
  }
}

}  // namespace

void read_changes(const ReaderParts& parts, const Layout& layout, Wakeup& wakeup, const std::stop_token& stop) {
  JobContext context{parts, layout, Purpose::change, stop};
  DirtyWriter dirty{context};
  const auto work = [&] {
    const bool wrote = dirty.write_new();
    return dirty.retry_backlogs() || wrote;
  };
  keep_working(context, wakeup, work, [&] { return dirty.is_waiting(); });
}

void run_jobs(const ReaderParts& parts, const Layout& layout, JobQueue::Group group, JobRunner::ReportHandler on_report,
              const std::stop_token& stop) {
  JobContext context{parts, layout, Purpose::repair, stop};
  JobRunner jobs{context, group, std::move(on_report)};
  keep_working(
      context, parts.jobs.wakeup_of(group), [&] { return jobs.step_all(); }, [&] { return jobs.has_running(); });
}

}  // namespace tailrace
