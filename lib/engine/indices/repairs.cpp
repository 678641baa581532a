#include "lib/engine/indices/repairs.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

constexpr auto kLogAgainAfter = 10min;

}  // namespace

void Repairs::queue(Job job) {
  if (policy_ == Policy::ignored) return;
  const bool is_repair = job.kind == Job::Kind::reconcile || job.kind == Job::Kind::cascade;
  if (is_repair && policy_ == Policy::reported) return registry_.declare_drift(job.target, job.reason);
  if (job.kind != Job::Kind::fan_out) log_once(job);
  jobs_.add(std::move(job));
}

Job Repairs::whole_reconcile(const std::string& target, std::string reason) const {
  Job job = reconcile_job(target, std::nullopt, true, std::move(reason));
  job.tables = registry_.tables_of(target);
  return job;
}

void Repairs::log_once(const Job& job) {
  const std::scoped_lock lock{mutex_};
  if (Clock::now() - logged_since_ > kLogAgainAfter) {
    logged_.clear();
    logged_since_ = Clock::now();
  }
  if (!logged_.insert({job.target, job.reason}).second) return;
  log::info("{}: {}; queued {}", job.target, job.reason,
            job.kind == Job::Kind::backfill  ? "a backfill"
            : job.kind == Job::Kind::cascade ? "a reconcile of the documents with those keys"
                                             : "a reconcile");
}

}  // namespace tailrace
