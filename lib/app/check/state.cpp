// Checks that a run can resume from the checkpoint, and reports the problems that the checkpoint records.
#include <fmt/core.h>

#include "lib/app/check/inspection.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/source/mysql/start.hpp"

namespace tailrace::check {
namespace {

void check_folder(const std::filesystem::path& folder, Report& report) {
  std::error_code ignored;
  if (can_write(folder) && (is_directory(folder, ignored) || !exists(folder, ignored))) return;
  report.problem(fmt::format("the state folder {} cannot be written", folder.string()),
                 "run tailrace as the user who owns it, or set state.path to a folder that this user may write");
}

void check_position(const Inspection& inspection, const mysql::LogPosition& position, Report& report) {
  mysql::Session session{inspection.config.source, inspection.stop};
  const auto gap = mysql::resume(session, position, inspection.stop).gap;
  if (gap.empty()) return report.fine("`sync` carries on from " + position.text());
  report.problem(fmt::format("changes after {} are gone: {}", position.text(), gap),
                 inspection.config.source.report_only
                     ? "start `tailrace sync`, then run `tailrace verify --repair`"
                     : "start `tailrace sync`, which reads every table again and repairs the indices");
}

void check_indices(const Checkpoint& checkpoint, Report& report) {
  for (const auto& [name, index] : checkpoint.indices) {
    if (const auto letters = dead_letters_of(checkpoint.dead_letters, name); !letters.empty()) {
      report.problem(fmt::format("{} has dead letters: {}, such as {}: {}", name, letters.size(),
                                 letters.begin()->first.id, letters.begin()->second.reason),
                     "mend the rows or the mapping, and run `tailrace dead-letters retry`");
    }
    if (!index.drift.empty()) {
      report.problem(fmt::format("{} may differ from its tables: {}", name, index.drift),
                     fmt::format("run `tailrace verify --index {} --repair`", name));
    }
    if (!index.undeleted.empty()) report.problem(name + " has documents that no row makes", index.undeleted);
    for (const auto& [table, followed] : index.tables) {
      if (followed.problem.empty()) continue;
      report.problem(fmt::format("{} is not kept up with {}: {}", name, table.text(), followed.problem),
                     "mend the table or its rule, and start `tailrace sync`");
    }
  }
  for (const std::string& name : checkpoint.paused)
    report.warning((name == kEveryIndex ? "every index" : name) + " is paused", "run `tailrace resume`");
  for (const auto& [name, backlog] : checkpoint.backlogs) {
    if (is_paused(checkpoint.paused, backlog.family.empty() ? name : backlog.family)) continue;
    report.warning(fmt::format("changes are waiting for {}: {}", name, backlog.cause),
                   "mend that, and `tailrace sync` catches up");
  }
  for (const Job& job : checkpoint.jobs) {
    const auto subject = fmt::format("a {} of {}", name_of(job.kind), job.target);
    if (awaits_swap(job)) {
      report.fine(fmt::format("{} is ready for `tailrace reindex {} --swap`", job.target, alias_of(job.target)));
    } else if (job.failure.empty()) {
      report.fine(subject + " is not finished yet, and `sync` goes on with it");
    } else {
      report.problem(fmt::format("{} has failed: {}", subject, job.failure), "mend that, and run its command again");
    }
  }
}

void check_mappings(const Inspection& inspection, const IndexStates& states, Report& report) {
  for (const auto& [name, index] : inspection.indices) {
    const IndexSpec spec = spec_of(inspection.layout, inspection.plans.at(name), {});
    if (const auto unapplied = spec.unapplied_mapping(index, states.contains(name) ? states.at(name).writer : ""))
      report.warning(name + ": " + *unapplied,
                     fmt::format("run `tailrace reindex {}`, which builds an index with it", name));
  }
}

}  // namespace

void check_state(const Inspection& inspection, Report& report) {
  const StateConfig& state = inspection.config.state;
  if (state.index.empty()) {
    check_folder(state.path, report);
  } else if (!inspection.sink_answers) {
    return report.warning(fmt::format("the state index {} was not read", state.index),
                          "mend the sink, and check again");
  }
  const auto checkpoint = open_store(inspection.config)->load(inspection.stop);
  const std::string place = state.index.empty() ? state.path.string() : "the index " + state.index;
  check_mappings(inspection, checkpoint ? checkpoint->indices : IndexStates{}, report);
  if (!checkpoint) return report.fine(fmt::format("{} has no checkpoint, so `sync` starts with a backfill", place));
  report.fine("the checkpoint is in " + place);
  check_indices(*checkpoint, report);
  const auto position = checkpoint->position.as<mysql::StreamPosition>().log;
  if (position && inspection.database && inspection.config.source.mode == SourceConfig::Mode::binlog) {
    check_position(inspection, *position, report);
  }
}

}  // namespace tailrace::check
