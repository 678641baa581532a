#pragma once

#include "lib/engine/delivery/backlogs.hpp"
#include "lib/engine/delivery/job_queue.hpp"
#include "lib/engine/delivery/output.hpp"
#include "lib/engine/delivery/position_tracker.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

// Makes conditions that come true once an index has every change that the source has committed by now, and all the
// repairs that those changes call for. A job polls them, and they never block.
class CatchUp {
 public:
  CatchUp(Feed& feed, PositionTracker& positions, JobQueue& jobs, Backlogs& backlogs, Output& output)
      : feed_{feed}, positions_{positions}, jobs_{jobs}, backlogs_{backlogs}, output_{output} {}

  std::function<bool()> begin(const std::string& target, const std::stop_token& stop);

 private:
  struct Progress;
  bool done(const std::string& target, Progress& progress);

  Feed& feed_;
  PositionTracker& positions_;
  JobQueue& jobs_;
  Backlogs& backlogs_;
  Output& output_;
};

}  // namespace tailrace
