// Conditions that a job waits for. The job polls them, and they never block.
#pragma once

#include "lib/engine/delivery/backlogs.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/delivery/position_tracker.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

// done() becomes true once all actions that were submitted before its first call are delivered.
class Drain {
 public:
  bool done(Sink& sink) {
    if (!ticket_) ticket_ = sink.submitted();
    return sink.delivered() >= *ticket_;
  }

 private:
  std::optional<Ticket> ticket_;
};

// Makes conditions that come true once an index has every change that the source has committed by now, and all the
// repairs that those changes call for.
class CatchUp {
 public:
  CatchUp(Feed& feed, PositionTracker& positions, JobQueue& jobs, Backlogs& backlogs, Sink& sink)
      : feed_{feed}, positions_{positions}, jobs_{jobs}, backlogs_{backlogs}, sink_{sink} {}

  std::function<bool()> begin(const std::string& target, const std::stop_token& stop);

 private:
  struct Progress;
  bool done(const std::string& target, Progress& progress);

  Feed& feed_;
  PositionTracker& positions_;
  JobQueue& jobs_;
  Backlogs& backlogs_;
  Sink& sink_;
};

}  // namespace tailrace
