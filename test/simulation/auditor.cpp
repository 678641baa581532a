#include "test/simulation/auditor.hpp"

#include "lib/document/fingerprint.hpp"
#include "test/simulation/model/feed.hpp"

namespace tailrace::simulation {
namespace {

bool has_yet_to_read(const Job& job, size_t id) {
  return !job.tables.empty() && (job.cursor.values.empty() || std::stoul(job.cursor.values[0]) < id);
}

// Whether documents and dead letters that no row makes may still be there.
bool awaits_sweep(const Checkpoint& checkpoint, const View& view) {
  const auto sweeps = [&](const Job& job) {
    return job.target == view.index && !is_audit(job) && (job.sweep || job.kind == Job::Kind::reconcile);
  };
  return std::ranges::any_of(checkpoint.jobs, sweeps) || !checkpoint.indices.at(view.index).undeleted.empty();
}

}  // namespace

const std::string& Auditor::fingerprint_of(const View& view) const {
  std::string& print = fingerprints_[{view.index, rules_.filter, rules_.routes_by_shelf}];
  if (!print.empty()) return print;
  const Config config = rules_.config();
  return print = fingerprint(*std::ranges::find(config.rules, view.index, &Rule::index), config.source.timezone);
}

// If the rules or the index are not those that the checkpoint knows, a start from it reads the whole table.
bool Auditor::describes(const Checkpoint& checkpoint, const View& view) const {
  const auto state = checkpoint.indices.find(view.index);
  return state != checkpoint.indices.end() && !state->second.tables.empty() && !state->second.uuid.empty() &&
         state->second.uuid == servers_.cluster.uuid_of(view.index) &&
         state->second.tables.begin()->second.fingerprint == fingerprint_of(view);
}

bool Auditor::has_changed(const View& view, size_t id, size_t position) const {
  const Source& source = servers_.source;
  if (source.changed_since(view.table, id, position)) return true;
  const auto rows = source.committed();
  const Values& row = (*rows)[view.table][id];
  return view.embeds_shelf && !row.empty() && source.changed_since(kShelves, std::stoul(row[kShelfColumn]), position);
}

bool Auditor::is_owed(const Checkpoint& checkpoint, const View& view, size_t id) const {
  const auto reads_it = [&](const Job& job) {
    return job.target == view.index && !is_audit(job) && has_yet_to_read(job, id);
  };
  if (std::ranges::any_of(checkpoint.jobs, reads_it)) return true;
  if (!checkpoint.backlogs.contains(view.index)) return false;

  const Backlog& backlog = checkpoint.backlogs.at(view.index);
  const auto rows = servers_.source.committed();
  const Values& row = (*rows)[view.table][id];
  const auto names_it = [&](const DocumentRef& ref) { return ref.id == std::to_string(id); };
  const auto rechecks_it = [&](const auto& refs) { return std::ranges::any_of(refs.second, names_it); };
  const auto looks_it_up = [&](const auto& lookup) {
    const size_t column = definition_of(view.table)->find(lookup.first.columns.at(0)).value();
    return !row.empty() && lookup.second.contains({row[column]});
  };
  return backlog.overflowed || std::ranges::any_of(backlog.deleted, names_it) ||
         std::ranges::any_of(backlog.keys.rechecks, rechecks_it) ||
         std::ranges::any_of(backlog.keys.lookups, looks_it_up);
}

void Auditor::check() const {
  if (servers_.cluster.document(kShelvesView.index, kForeignDocument.id, Cluster::shard_of(kForeignDocument)).empty())
    servers_.environment.report("promise 8: another program's document was deleted");
  const auto checkpoint = servers_.state.checkpoint();
  if (!checkpoint) return;
  const auto position = offset_of(checkpoint->position);
  if (!position) return servers_.environment.report("a checkpoint has no position");
  for (const View& view : kViews) {
    if (!describes(*checkpoint, view)) continue;
    for (size_t id = 0; id < kIds[view.table]; ++id) {
      if (!has_changed(view, id, *position) && !is_owed(*checkpoint, view, id)) check_document(*checkpoint, view, id);
    }
  }
}

void Auditor::check_document(const Checkpoint& checkpoint, const View& view, size_t id) const {
  const auto report = [&](const std::string& fault) {
    servers_.environment.report(fmt::format("promise 1: {}/{} {}", view.index, id, fault));
  };
  const auto expected = rules_.document(view, id, *servers_.source.committed());
  const bool may_linger = awaits_sweep(checkpoint, view);
  const bool is_flawed = expected && expected->is_flawed;
  const bool has_letter = checkpoint.dead_letters.contains({view.index, std::to_string(id)});
  if (is_flawed && !has_letter) report("is not among the dead letters");
  if (!is_flawed && has_letter && !may_linger) report("is left among the dead letters");

  for (size_t shard = 0; shard < Cluster::kShards; ++shard) {
    const bool is_its_place = expected && shard == Cluster::shard_of(expected->ref);
    // A refusal leaves the document as it was.
    if (is_its_place ? is_flawed : may_linger) continue;
    const std::string wanted = is_its_place ? expected->body : "";
    const std::string found = servers_.cluster.document(view.index, std::to_string(id), shard);
    if (found != wanted) report(fmt::format("is [{}] in shard {}, and should be [{}]", found, shard, wanted));
  }
}

void Auditor::check_nothing_is_deleted(const View& view, const Rules& rules) const {
  for (size_t id = 0; id < kIds[view.table]; ++id) {
    const auto expected = rules.document(view, id, *servers_.source.committed());
    if (!expected || expected->is_flawed) continue;
    if (servers_.cluster.document(view.index, expected->ref.id, Cluster::shard_of(expected->ref)) != expected->body)
      servers_.environment.report(fmt::format("promise 8: a slip in the config has deleted {}/{}", view.index, id));
  }
}

bool Auditor::is_caught_up(const View& view) const {
  const auto checkpoint = servers_.state.checkpoint();
  // The name of a generation starts with that of its alias.
  const auto is_its_job = [&](const Job& job) { return job.target.starts_with(view.index) && !is_audit(job); };
  return checkpoint && offset_of(checkpoint->position) == servers_.source.end() && describes(*checkpoint, view) &&
         std::ranges::none_of(checkpoint->jobs, is_its_job) && !checkpoint->backlogs.contains(view.index) &&
         !is_paused(checkpoint->paused, view.index);
}

bool Auditor::is_held(const View& view) const {
  return is_caught_up(view) && !servers_.state.checkpoint()->indices.at(view.index).undeleted.empty();
}

}  // namespace tailrace::simulation
