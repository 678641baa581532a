#include "lib/engine/jobs/catch_up.hpp"

namespace tailrace {

struct CatchUp::Progress {
  std::function<bool()> fence;
  std::optional<uint64_t> boundary;
  std::optional<JobQueue::Id> last_job;
  int rounds_of_jobs = 2;  // A cascade or a fan-out may queue a reconcile in its place.
  Drain drain;
};

std::function<bool()> CatchUp::begin(const std::string& target, const std::stop_token& stop) {
  return [this, target, progress = Progress{feed_.fence(stop)}]() mutable { return done(target, progress); };
}

bool CatchUp::done(const std::string& target, Progress& progress) {
  if (!progress.boundary) {
    if (!progress.fence()) return false;
    progress.boundary = positions_.published();
  }
  if (positions_.settle() < *progress.boundary) return false;
  for (; progress.rounds_of_jobs > 0 && !backlogs_.owes(target); --progress.rounds_of_jobs) {
    if (!progress.last_job) progress.last_job = jobs_.last_id();
    if (jobs_.will_write(target, *progress.last_job)) return false;
    progress.last_job.reset();
  }
  if (progress.rounds_of_jobs == 0 && progress.drain.done(output_, target) && !backlogs_.owes(target)) return true;
  // A backlog may lead to a reconcile, so wait for the jobs again.
  if (backlogs_.owes(target)) progress = {.boundary = progress.boundary};
  return false;
}

}  // namespace tailrace
