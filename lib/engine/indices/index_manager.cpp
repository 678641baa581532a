#include "lib/engine/indices/index_manager.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

constexpr size_t kCheckedAtOnce = 20;
// The list of a large family's members takes the sink some work, so it is asked for less often.
constexpr int kRestPerRosterTime = 20;

// Stored in place of a UUID. It matches no index, so whichever index is behind the name next gets a reconcile.
const std::string kNoSingleIndex = "several";

// The sink would accept writes under this name, but they would leave wrong documents. See unfit_for_writing().
class UnfitIndex : public SetupError {
 public:
  explicit UnfitIndex(const SetupError& why) : SetupError{why} {}
};

}  // namespace

IndexManager::IndexManager(Mode mode, std::string source_address, std::unique_ptr<IndexClient> client,
                           IndexRegistry& registry, Repairs& repairs, Backlogs& backlogs, Members& members,
                           Health& health)
    : mode_{mode},
      registry_{registry},
      repairs_{repairs},
      backlogs_{backlogs},
      members_{members},
      builder_{std::move(source_address), std::move(client), registry, health},
      families_{builder_, members, registry, repairs} {}

void IndexManager::set_server(std::string identity) {
  const std::scoped_lock lock{mutex_};
  builder_.set_server(std::move(identity));
}

IndexManager::Managed& IndexManager::want(const Layout& layout, const std::vector<const RoutePlan*>& plans,
                                          const std::stop_token& stop) {
  const SinkFlavour flavour = builder_.flavour(stop);
  Managed& managed = managed_[plans.front()->route().target->name];
  if (managed.spec.add(layout, plans, flavour)) {
    managed.is_prepared = false;
    members_.set_all_unready(*managed.spec.target);
  }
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
  const std::string& name = managed.spec.target->name;
  // The first retry after a pause checks the index.
  if (backlogs_.is_paused(name)) return;
  if (mode_ != Mode::parks) return ensure(managed, stop);
  try {
    ensure(managed, stop);
  } catch (const UnfitIndex& unfit) {
    backlogs_.park(name, unfit);
  } catch (const SetupError& refusal) {
    if (binding == Binding::strict && !managed.spec.is_generation) throw;
    backlogs_.park(name, refusal);
  } catch (const Outage& outage) {
    builder_.client().identify(stop);  // This throws if the whole sink is down.
    backlogs_.park(name, outage);
  }
}

std::optional<IndexInfo> IndexManager::find_usable(const std::string& name, const std::stop_token& stop) {
  auto index = builder_.client().find(name, stop);
  const auto unfit = index ? unfit_for_writing(name, *index) : std::nullopt;
  if (!unfit) return index;
  registry_.update(name, [](IndexState& state) { state.uuid = kNoSingleIndex; });
  throw UnfitIndex{*unfit};
}

void IndexManager::ensure(Managed& managed, const std::stop_token& stop) {
  const std::string& name = managed.spec.target->name;
  if (const auto unfit = managed.spec.unfit_for(builder_.flavour(stop))) throw SetupError{*unfit};
  if (is_family(managed.spec.rules)) return ensure_family(managed, stop);
  const IndexState before = registry_.of(name);
  auto index = find_usable(name, stop);
  const bool is_leftover =
      index && !before.uuid.empty() && before.concrete != name && builder_.is_leftover(*index, stop);
  const bool creates = !index || is_leftover;
  if (creates) index = builder_.create(managed.spec, {name, managed.spec.is_generation, is_leftover}, stop);
  if (!index) return note_no_indices(managed);
  if (index->uuid.empty()) index = builder_.client().mark(std::move(*index), stop);
  managed.spec.target->is_alias = index->aliased;
  if (index->uuid != before.uuid || managed.origin == Origin::unknown)
    managed.origin = creates ? Origin::created : Origin::found;
  builder_.client().clean_up(*index, stop);
  builder_.extend_mapping(managed.spec, *index, stop);
  if (index->uuid != before.uuid) note_other_index(*managed.spec.target, *index, creates);
  if (!creates) note_other_rules(managed.spec, {&*index});
}

// A family's members are made when their first documents come, so this only looks at those that exist.
void IndexManager::ensure_family(Managed& managed, const std::stop_token& stop) {
  const std::string& name = managed.spec.target->name;
  const auto began = Clock::now();
  const auto roster = families_.read_roster(managed.spec, stop);
  managed.next_check = Clock::now() + kRestPerRosterTime * (Clock::now() - began);
  if (!roster) {
    note_no_indices(managed);
    return families_.take_roster(managed.spec, roster);
  }
  if (const auto unfit = roster->unfit_for_writing(name)) {
    registry_.update(name, [](IndexState& state) { state.uuid = kNoSingleIndex; });
    throw UnfitIndex{*unfit};
  }
  const bool is_other = roster->generation != registry_.of(name).uuid;
  if (is_other || managed.origin == Origin::unknown)
    managed.origin = roster->members.empty() ? Origin::created : Origin::found;
  if (is_other)
    note_other_index(*managed.spec.target, {.concrete = roster->generation, .uuid = roster->generation},
                     roster->members.empty());
  families_.take_roster(managed.spec, roster);
  std::vector<const IndexInfo*> indices;
  for (const auto& [member, index] : roster->members) indices.push_back(&index);
  note_other_rules(managed.spec, indices);
  // Two sources that add themselves to a member's writers at once may overwrite each other's entry. A sweep would then
  // mistake whose documents it finds. Only a source with prefixes can share a member.
  const std::string writer = registry_.of(name).writer;
  if (writer.empty() || managed.spec.id_prefixes.contains("")) return;
  for (const IndexInfo* index : indices) {
    if (writer_entry(*index, writer).is_null()) builder_.confirm(managed.spec, *index, stop);
  }
}

void IndexManager::provide(const Target& family, const std::string& member, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  if (!members_.is_wanted(family, member)) return;
  const IndexSpec& spec = managed_.at(family.name).spec;
  const auto park = [&](const std::exception& cause) {
    if (mode_ != Mode::parks) throw;
    if (spec.is_generation) return backlogs_.park(family.name, cause);
    members_.set_failed(family, member);
    backlogs_.park(member, cause, family.name);
  };
  // Another state that writes to the family may be creating the same member, so one failure says little.
  for (const bool is_last_try : {false, true}) {
    try {
      return families_.provide(spec, member, stop);
    } catch (const SetupError& refusal) {
      return park(refusal);
    } catch (const Outage& outage) {
      builder_.client().identify(stop);  // This throws if the whole sink is down.
      if (is_last_try) park(outage);
    }
  }
}

// If the sink is a cluster again later, its index has missed what went elsewhere meanwhile.
void IndexManager::note_no_indices(Managed& managed) {
  managed.origin = Origin::none;
  registry_.update(managed.spec.target->name, [](IndexState& state) { state.uuid.clear(); });
}

// The job is queued before the state is updated, so that no checkpoint has the new state without the job.
void IndexManager::note_other_index(const Target& target, const IndexInfo& index, bool is_ours) {
  target.forget_writes();
  const std::string& name = target.name;
  const IndexState before = registry_.of(name);
  if (!before.tables.empty()) {
    Job job = repairs_.whole_reconcile(name, "another index has taken its name");
    const char* why_new = before.uuid.empty() ? "the index is new" : "the index had vanished, and is created again";
    if (is_ours) job = {Job::Kind::backfill, name, why_new, job.tables};
    registry_.update(name, [&](IndexState& state) { state.unconfirmed = !is_ours; });
    repairs_.queue(std::move(job));
    repairs_.restart_audit(name);
  }
  registry_.update(name, [&](IndexState& state) {
    state.concrete = index.concrete;
    state.uuid = index.uuid;
    state.members.reset();
    state.proved_at = 0;
    if (is_ours) state.drift = state.undeleted = "";
  });
}

void IndexManager::note_other_rules(const IndexSpec& spec, const std::vector<const IndexInfo*>& indices) {
  const std::string& name = spec.target->name;
  const IndexState state = registry_.of(name);
  const bool is_in_hand =
      state.unconfirmed && (repairs_.are_pending(name) || !problems_of(name, state).empty() || has_mixed_rules(state));
  const auto differs = [&](const IndexInfo* index) { return was_written_under_other_rules(*index, spec, state); };
  if (is_in_hand || std::ranges::none_of(indices, differs)) return;
  registry_.update(name, [](IndexState& kept) { kept.unconfirmed = true; });
  // With no tables yet, the backfill that is about to be queued does the work.
  if (!state.tables.empty()) repairs_.queue(repairs_.whole_reconcile(name, "it was written under other rules"));
}

void IndexManager::confirm(const std::string& target, const std::stop_token& stop) {
  if (mode_ == Mode::read_only) return;
  const std::scoped_lock lock{mutex_};
  if (const auto managed = managed_.find(target); managed != managed_.end()) {
    const IndexSpec& spec = managed->second.spec;
    if (is_family(spec.rules)) {
      families_.confirm(spec, stop);
    } else if (const auto index = builder_.client().find(target, stop)) {
      builder_.confirm(spec, *index, stop);
    }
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
    if (managed.is_prepared && !backlogs_.is_parked(name) && managed.next_check <= Clock::now())
      ensure_or_park(managed, Binding::lenient, stop);
  }
} catch (const Outage& outage) {
  // If the outage also blocks a write, the sink reports it.
  log::debug("the indices were not checked: {}", outage.what());
} catch (const SetupError& refusal) {
  log::debug("the indices were not checked: {}", refusal.what());
}

void IndexManager::forget(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  if (const auto managed = managed_.extract(target)) {
    managed.mapped().spec.target->forget_writes();
    members_.forget(*managed.mapped().spec.target);
  }
  builder_.forget(target);
}

}  // namespace tailrace
