// The work of the two threads that read tables. They are apart, so that a change never waits for a job's query.
#pragma once

#include "lib/engine/jobs/job_runner.hpp"

namespace tailrace {

// Both run until a stop is requested, and then throw Stopped. `wakeup` is notified when there is new work.

// Writes the documents of dirty keys.
void read_changes(const ReaderParts& parts, const Layout& layout, Wakeup& wakeup, const std::stop_token& stop);
void run_jobs(const ReaderParts& parts, const Layout& layout, JobRunner::ReportHandler on_report, Wakeup& wakeup,
              const std::stop_token& stop);

}  // namespace tailrace
