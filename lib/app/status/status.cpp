#include "lib/app/status/status.hpp"

#include <fmt/chrono.h>

#include <array>
#include <cmath>

#include "lib/base/text.hpp"
#include "lib/engine/engine.hpp"
#include "lib/source/mysql/position.hpp"
#include "lib/source/poll/position.hpp"
#include "lib/source/postgres/logical/position.hpp"
#include "protocol/pgoutput/decoder.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;
using Phase = Status::Phase;

constexpr size_t kMostLettersShown = 3;

// During a trouble, any change since it began may be waiting unread. The exception is a checkpoint that cannot be
// saved, which does not stop a running stream.
double lag_of(const Status& status, std::optional<PositionTracker::Time> oldest) {
  for (const Health::Trouble& trouble : status.troubles) {
    if (status.phase == Phase::starting || trouble.subject != "state")
      oldest = std::min(oldest.value_or(trouble.since), trouble.since);
  }
  if (!oldest) return 0;
  const auto age = duration_cast<std::chrono::milliseconds>(std::chrono::system_clock::now() - *oldest);
  return std::max(in_seconds(age), 0.0);
}

std::string time_text(std::chrono::system_clock::time_point time) {
  return fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
}

array latest_letters_json(const DeadLetters& letters, const std::string& index) {
  std::vector<const DeadLetters::value_type*> latest;
  for (auto at = letters.lower_bound({index}); at != letters.end() && at->first.target == index; ++at)
    latest.push_back(&*at);
  std::ranges::stable_sort(latest, std::greater{}, [](const auto* letter) { return letter->second.time; });
  latest.resize(std::min(latest.size(), kMostLettersShown));
  array result;
  for (const auto* letter : latest) {
    result.push_back({{"id", printable(letter->first.id)},
                      {"reason", printable(letter->second.reason)},
                      {"time", time_text(std::chrono::system_clock::from_time_t(letter->second.time))}});
  }
  return result;
}

object position_json(const mysql::LogPosition& position) {
  object result{{"file", printable(position.file)}, {"offset", position.offset}};
  if (position.gtids) result["gtids"] = *position.gtids;
  return result;
}

object slot_json(const postgres::SlotPosition& position) {
  object result{{"name", printable(position.slot->name)}, {"lsn", pgoutput::lsn_text(position.slot->lsn)}};
  if (position.retained_bytes) result["retained_bytes"] = position.retained_bytes->load();
  return result;
}

array cursors_json(const polling::PollPosition& position, const std::string& index, const IndexState& state) {
  const auto& polls = position.cursors;
  array result;
  for (const auto& [table, followed] : state.tables) {
    const auto prefix = polling::cursor_key_prefix(state.concrete.empty() ? index : state.concrete, table);
    for (auto poll = polls.lower_bound(prefix); poll != polls.end() && poll->first.starts_with(prefix); ++poll) {
      if (!poll->second.after.empty())
        result.push_back({{"table", printable(table.text())}, {"after", printable(poll->second.after)}});
    }
  }
  return result;
}

object indices_json(const Status& status) {
  const auto polls = status.position.as<polling::PollPosition>();
  object result;
  for (const auto& [name, state] : status.indices) {
    array tables;
    for (const auto& [table, followed] : state.tables) tables.emplace_back(printable(table.text()));
    array problems;
    for (const std::string& problem : problems_of(name, state)) problems.emplace_back(printable(problem));
    result[name] = {{"concrete", printable(state.concrete)},
                    {"tables", tables},
                    {"cursors", cursors_json(polls, name, state)},
                    {"dead_letters", status.dead_letters_in(name)},
                    {"latest_dead_letters", latest_letters_json(status.dead_letters, name)},
                    {"held", printable(state.undeleted)},
                    {"parked", printable(status.parked.contains(name) ? status.parked.at(name) : "")},
                    {"paused", is_paused(status.paused, name)},
                    {"problems", problems},
                    {"audit_differences", status.audit_differences_in(name)}};
    if (state.proved_at != 0)
      result[name].as_object()["proved_at"] = time_text(std::chrono::system_clock::from_time_t(state.proved_at));
    if (state.members)
      result[name].as_object()["members"] =
          std::ranges::count_if(*state.members, [](const auto& member) { return !member.second.empty(); });
  }
  return result;
}

array jobs_json(const std::vector<JobQueue::Entry>& entries) {
  array result;
  for (const JobQueue::Entry& entry : entries) {
    result.push_back({{"kind", name_of(entry.job.kind)},
                      {"index", entry.job.target},
                      {"reason", printable(entry.job.reason)},
                      {"state", state_of(entry)},
                      {"failure", printable(entry.job.failure)},
                      {"rows_done", entry.job.rows_done},
                      {"rows_expected", entry.rows_expected},
                      {"rows_per_second", std::llround(entry.rows_per_second)}});
  }
  return result;
}

array troubles_json(const std::vector<Health::Trouble>& troubles) {
  array result;
  for (const auto& [subject, message, since, index, refusal] : troubles) {
    result.push_back({{"subject", printable(subject)},
                      {"message", printable(message)},
                      {"since", time_text(since)},
                      {"index", printable(index)}});
  }
  return result;
}

void add_job(Status& status, JobQueue::Entry entry) {
  auto& list = is_audit(entry.job) ? status.audits : status.jobs;
  list.push_back(std::move(entry));
}

}  // namespace

bool Status::is_lag_known() const {
  return phase == Phase::running && std::ranges::count(troubles, kSourceSubject, &Health::Trouble::subject) == 0;
}

size_t Status::dead_letters_in(const std::string& index) const {
  return std::distance(dead_letters.lower_bound({index}), dead_letters.lower_bound({index + '\0'}));
}

uint64_t Status::audit_differences_in(const std::string& index) const {
  return audit_differences.contains(index) ? audit_differences.at(index) : 0;
}

Status status_of(Engine& engine, const Health& health) {
  EngineStatus now = engine.status();
  Status status{.phase = engine.is_open() ? Phase::running : Phase::starting,
                .position = std::move(now.position),
                .indices = std::move(now.indices),
                .dead_letters = std::move(now.dead_letters),
                .figures = now.figures,
                .parked = std::move(now.parked),
                .paused = std::move(now.paused),
                .dirty_documents = now.dirty_keys,
                .troubles = health.troubles(),
                .recent = health.recent(),
                .counted_since = now.began,
                .audit_differences = std::move(now.audit_differences)};
  for (JobQueue::Entry& entry : now.jobs) add_job(status, std::move(entry));
  status.lag_seconds = lag_of(status, now.oldest_undelivered);
  return status;
}

Status status_of(const Health& health, const std::string& owner) {
  Status status{.phase = owner.empty() ? Phase::starting : Phase::standby,
                .owner = owner,
                .troubles = health.troubles(),
                .recent = health.recent()};
  status.lag_seconds = lag_of(status, std::nullopt);
  return status;
}

Status status_of(const Checkpoint& stored, const std::string& owner) {
  Status status{.phase = owner.empty() ? Phase::stopped : Phase::elsewhere,
                .owner = owner,
                .position = stored.position,
                .indices = stored.indices,
                .dead_letters = stored.dead_letters};
  for (const Job& job : stored.jobs) add_job(status, {.job = job});
  status.paused = stored.paused;
  for (const auto& [target, backlog] : stored.backlogs) {
    const std::string& index = backlog.family.empty() ? target : backlog.family;
    if (!is_paused(stored.paused, index))
      status.parked.emplace(index, backlog.family.empty() ? backlog.cause : target + ": " + backlog.cause);
  }
  return status;
}

std::string_view name_of(Phase phase) {
  constexpr std::array kNames{"stopped", "elsewhere", "standby", "starting", "running"};
  return kNames.at(static_cast<size_t>(phase));
}

std::string_view state_of(const JobQueue::Entry& entry) {
  if (!entry.job.failure.empty()) return "failed";
  if (awaits_swap(entry.job)) return "ready";
  // A job that only compares waits for the jobs that write before it reads a row.
  return entry.begun && (writes(entry.job) || entry.job.rows_done > 0) ? "running" : "waiting";
}

object to_json(const Status& status) {
  const SinkFigures& counters = status.figures;
  object result{{"version", TAILRACE_VERSION},
                {"phase", name_of(status.phase)},
                {"ready", status.ready()},
                {"owner", printable(status.owner)},
                {"position", nullptr},
                {"lag_seconds", nullptr},
                {"lag_known", status.is_lag_known()},
                {"indices", indices_json(status)},
                {"jobs", jobs_json(status.jobs)},
                {"audits", jobs_json(status.audits)},
                {"totals",
                 {{"written", counters.written},
                  {"deleted", counters.deleted},
                  {"coalesced", counters.coalesced},
                  {"unchanged", counters.unchanged},
                  {"retried", counters.retried},
                  {"requests", counters.requests}}},
                {"buffered_bytes", status.figures.held_bytes},
                {"dirty_documents", status.dirty_documents},
                {"troubles", troubles_json(status.troubles)},
                {"recent_errors", troubles_json(status.recent)}};
  if (const auto log = status.position.as<mysql::StreamPosition>().log) result["position"] = position_json(*log);
  if (const auto log = status.position.as<postgres::SlotPosition>(); log.slot) result["slot"] = slot_json(log);
  if (status.lag_seconds) result["lag_seconds"] = *status.lag_seconds;
  if (status.counted_since) result["totals"].as_object()["since"] = time_text(*status.counted_since);
  return result;
}

}  // namespace tailrace
