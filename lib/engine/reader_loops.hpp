// The work of the threads that read tables. They are apart, so that a change never waits for a job's query.
#pragma once

#include "lib/engine/jobs/job_runner.hpp"

namespace tailrace {

// Both run until a stop is requested, and then throw Stopped.

// Writes the documents of dirty keys. `wakeup` is notified when there are new ones.
void read_changes(const ReaderParts& parts, const Layout& layout, Wakeup& wakeup, const std::stop_token& stop);
void run_jobs(const ReaderParts& parts, const Layout& layout, JobQueue::Group group, JobRunner::ReportHandler on_report,
              const std::stop_token& stop);

}  // namespace tailrace
