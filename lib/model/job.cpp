#include "lib/model/job.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace tailrace {
namespace {

// Keeps a job's query short and its checkpoint small.
constexpr size_t kMostValuesInJob = 1000;

}  // namespace

std::string_view name_of(Job::Kind kind) {
  constexpr std::array kNames{"backfill", "reconcile", "refresh", "cascade", "reindex", "resync", "audit", "verify"};
  return kNames.at(static_cast<size_t>(kind));
}

void read_name(std::string_view name, Job::Kind& kind) {
  using enum Job::Kind;
  for (const Job::Kind known : {backfill, reconcile, fan_out, cascade, reindex, resync, audit}) {
    kind = known;
    if (name == name_of(known)) return;
  }
  throw std::invalid_argument{"a job is of an unknown kind"};
}

Job reconcile_job(std::string target, std::optional<TableName> table, bool sweep, std::string reason) {
  Job job{.kind = Job::Kind::reconcile, .target = std::move(target), .reason = std::move(reason), .sweep = sweep};
  if (table) job.tables.push_back(std::move(*table));
  return job;
}

Job audit_job(std::string target) {
  return {.kind = Job::Kind::audit, .target = std::move(target), .reason = "it is due"};
}

void Followups::add(Job job) {
  for (auto earlier = jobs.rbegin(); earlier != jobs.rend(); ++earlier) {
    if (merge_into(*earlier, job)) return;
  }
  jobs.push_back(std::move(job));
}

size_t Followups::size() const {
  size_t count = dirty.size();
  for (const Job& job : jobs) count += 1 + job.values.size();
  return count;
}

bool merge_into(Job& job, const Job& more) {
  // Each of these two reports to the command that asked for it.
  if (job.kind == Job::Kind::verify || job.kind == Job::Kind::resync) return false;
  if (job.kind != more.kind || job.target != more.target || job.cursor != Cursor{} || more.cursor != Cursor{} ||
      job.lookup != more.lookup || job.values.size() + more.values.size() > kMostValuesInJob) {
    return false;
  }
  for (const TableName& table : more.tables) {
    if (std::ranges::find(job.tables, table) == job.tables.end()) job.tables.push_back(table);
  }
  job.values.insert(more.values.begin(), more.values.end());
  job.sweep |= more.sweep;
  job.from_source |= more.from_source;
  job.forced |= more.forced;
  return true;
}

}  // namespace tailrace
