#include "lib/engine/indices/index_manager.hpp"

#include <boost/json/value_from.hpp>

#include "lib/base/digest.hpp"
#include "lib/base/log.hpp"

namespace tailrace {
namespace {

using boost::json::object;

constexpr size_t kCheckedAtOnce = 20;

// Stored in place of a UUID. It matches no index, so whichever index is behind the name next gets a reconcile.
const std::string kNoSingleIndex = "several";

// The sink would accept writes under this name, but they would leave wrong documents. See unfit_for_writing().
class UnfitIndex : public SetupError {
 public:
  explicit UnfitIndex(const SetupError& why) : SetupError{why} {}
};

std::set<std::string> rules_in(const boost::json::value& entry) {
  std::set<std::string> fingerprints;
  const auto* rules = at_path(entry, "/rules").if_array();
  for (const auto& rule : rules != nullptr ? *rules : boost::json::array{}) fingerprints.insert(text_at(rule, ""));
  return fingerprints;
}

}  // namespace

IndexManager::IndexManager(Mode mode, std::string source_address, std::unique_ptr<IndexClient> client,
                           IndexRegistry& registry, Repairs& repairs, Backlogs& backlogs, Health& health)
    : mode_{mode},
      source_address_{std::move(source_address)},
      registry_{registry},
      repairs_{repairs},
      backlogs_{backlogs},
      health_{health},
      client_{std::move(client)} {}

void IndexManager::set_server(std::string identity) {
  const std::scoped_lock lock{mutex_};
  server_ = std::move(identity);
}

IndexManager::Managed& IndexManager::want(const Layout& layout, const std::vector<const RoutePlan*>& plans,
                                          const std::stop_token& stop) {
  if (!flavour_) flavour_ = client_->identify(stop);
  Managed& managed = managed_[plans.front()->route().target->name];
  if (managed.spec.add(layout, plans, *flavour_)) managed.is_prepared = false;
  managed.spec.target->is_generation = managed.spec.is_generation;
  return managed;
}

void IndexManager::prepare(const Layout& layout, const std::vector<const RoutePlan*>& plans, Binding binding,
                           const std::stop_token& stop) {
  if (mode_ == Mode::read_only) return;
  const std::scoped_lock lock{mutex_};
  Managed& managed = want(layout, plans, stop);
  if (!managed.is_prepared) ensure_or_park(managed, binding, stop);
  managed.is_prepared = true;
}

void IndexManager::create_generation(const Layout& layout, const std::vector<const RoutePlan*>& plans,
                                     const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  Managed& managed = want(layout, plans, stop);
  ensure(managed, stop);
  managed.is_prepared = true;
}

void IndexManager::ensure_or_park(Managed& managed, Binding binding, const std::stop_token& stop) {
  if (mode_ != Mode::parks) return ensure(managed, stop);
  const std::string& name = managed.spec.target->name;
  try {
    ensure(managed, stop);
  } catch (const UnfitIndex& unfit) {
    backlogs_.park(name, unfit);
  } catch (const SetupError& refusal) {
    if (binding == Binding::strict && !managed.spec.is_generation) throw;
    backlogs_.park(name, refusal);
  } catch (const Outage& outage) {
    client_->identify(stop);  // This throws if the whole sink is down.
    backlogs_.park(name, outage);
  }
}

std::optional<IndexInfo> IndexManager::find_usable(const std::string& name, const std::stop_token& stop) {
  auto index = client_->find(name, stop);
  const auto unfit = index ? unfit_for_writing(name, *index) : std::nullopt;
  if (!unfit) return index;
  registry_.update(name, [](IndexState& state) { state.uuid = kNoSingleIndex; });
  throw UnfitIndex{*unfit};
}

void IndexManager::ensure(Managed& managed, const std::stop_token& stop) {
  const std::string& name = managed.spec.target->name;
  if (const auto unfit = managed.spec.unfit_for(*flavour_)) throw SetupError{*unfit};
  const IndexState before = registry_.of(name);
  auto index = find_usable(name, stop);
  // If the alias is gone, a delete with a version makes the sink create an empty index under its name.
  const bool is_leftover = index && !index->aliased && !before.uuid.empty() && before.concrete != name &&
                           index->mappings.is_object() && !index->mappings.as_object().contains("properties") &&
                           client_->count(name, nullptr, stop) == 0U;
  const bool creates = !index || is_leftover;
  if (creates) index = create(managed.spec, is_leftover, stop);
  if (!index) {
    managed.origin = Origin::none;
    return;
  }
  if (index->uuid.empty()) index = client_->mark(std::move(*index), stop);
  managed.spec.target->is_alias = index->aliased;
  if (index->uuid != before.uuid || managed.origin == Origin::unknown)
    managed.origin = creates ? Origin::created : Origin::found;
  client_->clean_up(*index, stop);
  extend_mapping(managed, *index, stop);
  if (index->uuid != before.uuid) note_other_index(name, *index, creates);
  if (!creates) note_other_rules(managed.spec, *index);
}

std::optional<IndexInfo> IndexManager::create(const IndexSpec& spec, bool replaces_index, const std::stop_token& stop) {
  const std::string& name = spec.target->name;
  const object from_templates = client_->template_for(spec.is_generation ? alias_of(name) : name, stop);
  object body = spec.body(Sizing::generous, *flavour_, from_templates);
  enter_as_writer(spec, member_object(member_object(body, "mappings"), "_meta"));
  return client_->create(
      {name, spec.is_generation, replaces_index, std::move(body), spec.rules.front()->origin.at("mapping")}, stop);
}

// The job is queued before the state is updated, so that no checkpoint has the new state without the job.
void IndexManager::note_other_index(const std::string& name, const IndexInfo& index, bool is_ours) {
  const IndexState before = registry_.of(name);
  if (!before.uuid.empty() && !before.tables.empty()) {
    Job job = repairs_.whole_reconcile(name, "another index has taken its name");
    if (is_ours) job = {Job::Kind::backfill, name, "the index had vanished, and is created again", job.tables};
    registry_.update(name, [&](IndexState& state) { state.unconfirmed = !is_ours; });
    repairs_.queue(std::move(job));
  }
  registry_.update(name, [&](IndexState& state) {
    state.concrete = index.concrete;
    state.uuid = index.uuid;
    if (is_ours) state.drift = state.undeleted = "";
  });
}

// The state records the rules that it last wrote with, but it may be an old copy, or have been lost. So the rules in
// the index's _meta are checked too.
void IndexManager::note_other_rules(const IndexSpec& spec, const IndexInfo& index) {
  const std::string& name = spec.target->name;
  const IndexState state = registry_.of(name);
  const auto awaits_reindex = [](const auto& table) { return table.second.fingerprint.empty(); };
  const bool is_in_hand = state.unconfirmed && (repairs_.are_pending(name) || !problems_of(name, state).empty() ||
                                                std::ranges::any_of(state.tables, awaits_reindex));
  if (is_in_hand || !index.writers().is_object()) return;
  const auto is_unknown = [&](const std::string& rule) {
    const auto knows = [&](const auto& table) { return table.second.fingerprint.find(rule) != std::string::npos; };
    return !spec.valid_fingerprints.contains(rule) && std::ranges::none_of(state.tables, knows);
  };
  const auto recorded = rules_in(writer_entry(index, state.writer));
  if (std::ranges::none_of(recorded, is_unknown) && !(recorded.empty() && state.tables.empty())) return;
  registry_.update(name, [](IndexState& kept) { kept.unconfirmed = true; });
  // With no tables yet, the backfill that is about to be queued does the work.
  if (!state.tables.empty()) repairs_.queue(repairs_.whole_reconcile(name, "it was written under other rules"));
}

void IndexManager::extend_mapping(Managed& managed, const IndexInfo& index, const std::stop_token& stop) {
  const IndexSpec& spec = managed.spec;
  const std::string& name = spec.target->name;
  object mappings = object_at(index.mappings, "");
  const auto warn = [&](const std::string& problem) {
    if (managed.warned.insert(problem).second)
      health_.note(name, fmt::format("{}; `tailrace reindex {}` builds an index that fits", problem, name));
  };

  if (index.writers().is_object()) {
    object change;
    const boost::json::value body = spec.body(Sizing::generous, *flavour_);
    if (auto missing = missing_properties(object_at(body, "/mappings/properties"), mappings); !missing.empty())
      change["properties"] = std::move(missing);
    object meta = object_at(index.mappings, "/_meta");
    enter_as_writer(spec, meta);
    if (meta != object_at(index.mappings, "/_meta")) change["_meta"] = meta;
    if (!change.empty()) {
      if (const auto refusal = client_->extend_mapping(index, change, stop))
        return warn("the sink will not add the new fields: " + *refusal);
      if (const auto extended = client_->find(name, stop)) mappings = object_at(extended->mappings, "");
    }
  }
  if (const auto unapplied = spec.unapplied_mapping(index, registry_.of(name).writer)) warn(*unapplied);
  const boost::json::value least = spec.body(Sizing::least, *flavour_);
  for (const std::string& problem : mapping_problems(object_at(least, "/mappings/properties"), mappings)) warn(problem);
}

// Adds this state to the writers in `meta`, and returns its entry. The entry lists every rule that has written since
// the index was last confirmed.
//
// A writer's name is made from the source and the rules, so that a state that was lost and begun again is still the
// same writer. If another server already writes under that name, our server's identity goes into the name too.
object& IndexManager::enter_as_writer(const IndexSpec& spec, object& meta) {
  object& writers = member_object(member_object(meta, "tailrace"), "writers");
  const auto writer = registry_.update(spec.target->name, [&](IndexState& state) {
    if (!state.writer.empty()) return state.writer;
    const Rule& rule = *spec.rules.front();
    const auto name_with = [&](const std::string& server) {
      const auto identity = fmt::format("{} {} {} {} {} {}", source_address_, server, rule.database.text,
                                        rule.table.text, rule.id_prefix, rule.where);
      return sha256_hex(identity).substr(0, 16);
    };
    const auto* namesake = writers.if_contains(name_with(""));
    const auto its_server = namesake != nullptr ? text_at(*namesake, "/server") : "";
    return state.writer = name_with(its_server.empty() || its_server == server_ ? "" : server_);
  });
  object& entry = member_object(writers, writer);
  auto rules = rules_in(entry);
  rules.insert(spec.fingerprints.begin(), spec.fingerprints.end());
  entry["rules"] = boost::json::value_from(rules);
  entry["id_prefixes"] = boost::json::value_from(spec.id_prefixes);
  entry.emplace("mapping", spec.mapping_digest());
  if (!server_.empty()) entry["server"] = server_;
  return entry;
}

void IndexManager::confirm(const std::string& target, const std::stop_token& stop) {
  if (mode_ == Mode::read_only) return;
  const std::scoped_lock lock{mutex_};
  const auto managed = managed_.find(target);
  const auto index = client_->find(target, stop);
  if (managed != managed_.end() && index && index->writers().is_object()) {
    object meta = object_at(index->mappings, "/_meta");
    enter_as_writer(managed->second.spec, meta)["rules"] = boost::json::value_from(managed->second.spec.fingerprints);
    if (meta != object_at(index->mappings, "/_meta")) client_->extend_mapping(*index, {{"_meta", meta}}, stop);
  }
  registry_.update(target, [](IndexState& state) { state.unconfirmed = false; });
}

bool IndexManager::has_past(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  const auto found = managed_.find(target);
  if (found == managed_.end()) return !registry_.of(target).uuid.empty();
  return found->second.origin == Origin::found || found->second.origin == Origin::unknown;
}

bool IndexManager::has_created(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  return managed_.contains(target) && managed_.at(target).origin == Origin::created;
}

void IndexManager::check(const std::string& target, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = managed_.find(target); found != managed_.end()) ensure(found->second, stop);
}

void IndexManager::check_next(const std::stop_token& stop) try {
  const std::scoped_lock lock{mutex_};
  for (size_t turn = 0; turn < std::min(kCheckedAtOnce, managed_.size()); ++turn) {
    const auto next = managed_.upper_bound(last_checked_);
    auto& [name, managed] = *(next == managed_.end() ? managed_.begin() : next);
    last_checked_ = name;
    // A parked target is checked by its retries instead.
    if (managed.is_prepared && !backlogs_.is_parked(name)) ensure_or_park(managed, Binding::lenient, stop);
  }
} catch (const Outage& outage) {
  // If the outage also blocks a write, the sink reports it.
  log::debug("the indices were not checked: {}", outage.what());
} catch (const SetupError& refusal) {
  log::debug("the indices were not checked: {}", refusal.what());
}

void IndexManager::forget(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  managed_.erase(target);
}

}  // namespace tailrace
