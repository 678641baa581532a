#pragma once

#include "lib/engine/jobs/dirty_writer.hpp"
#include "lib/engine/jobs/job_runner.hpp"

namespace tailrace {

// The work of the reader's thread. It writes dirty documents first, and takes steps of the jobs in between.
class ReaderLoop {
 public:
  struct Parts {
    const SourceConfig& source;
    Connector connect;
    const SourceEpoch& epoch;
    Targets& targets;
    Sink& sink;
    Output& output;
    DirtyQueue& dirty;
    Backlogs& backlogs;
    JobQueue& jobs;
    CatchUp& catch_up;
    IndexRegistry& registry;
    IndexManager& indices;
    Repairs& repairs;
    Health& health;
    Wakeup& wakeup;  // Notified when there is new work.
  };

  ReaderLoop(const Parts& parts, Layout layout, JobRunner::ReportHandler on_report, const std::stop_token& stop);

  // Does the work that needs no waiting. Returns whether there was any.
  bool turn();
  // Calls turn() until a stop is requested, and then throws Stopped.
  void run();

 private:
  Wakeup& wakeup_;
  const std::stop_token stop_;
  const Layout layout_;
  TableReader reader_;
  const std::unique_ptr<IndexClient> index_client_;
  TargetReader indices_{*index_client_, layout_, stop_};
  DocumentWriter writer_;
  JobContext context_;
  DirtyWriter dirty_;
  JobRunner jobs_;
};

}  // namespace tailrace
