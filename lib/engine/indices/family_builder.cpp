#include "lib/engine/indices/family_builder.hpp"

#include <fmt/format.h>

namespace tailrace {
namespace {

std::string family_of(const IndexSpec& spec) {
  return spec.is_generation ? alias_of(spec.target->name) : spec.target->name;
}

}  // namespace

std::optional<Roster> FamilyBuilder::read_roster(const IndexSpec& spec, const std::stop_token& stop) {
  const std::string& name = spec.target->name;
  auto roster = Roster::read(builder_.client(), name, spec.is_generation, spec.rules, stop);
  if (!roster || !roster->generation.empty()) return roster;
  const IndexState state = registry_.of(name);
  roster->generation = spec.is_generation ? name
                       : state.members    ? state.concrete
                                          : builder_.client().next_generation(name, stop);
  return roster;
}

// The job is queued before the state is updated, so that no checkpoint has the new state without the job.
void FamilyBuilder::take_roster(const IndexSpec& spec, const std::optional<Roster>& roster) {
  if (!roster) return members_.set_existing(*spec.target, spec.rules, std::nullopt);
  const std::string& name = spec.target->name;
  Members::Uuids existing;
  boost::json::object writers;
  concretes_.erase(name);
  for (const auto& [member, index] : roster->members) {
    existing[member] = index.uuid;
    for (const auto& writer : object_at(index.writers(), "")) writers.insert(writer);
    if (spec.is_generation) concretes_[name][member] = index.concrete;
  }
  if (!writers.empty()) builder_.name_writer(spec, writers);
  const IndexState before = registry_.of(name);
  Members::Uuids recorded = existing;
  std::string reason;
  bool is_replaced = false;
  for (const auto& [member, uuid] : before.members.value_or(Members::Uuids{})) {
    if (ignores(spec.rules, member)) continue;
    const std::string& present = recorded[member];
    if (uuid.empty() || uuid == present) continue;
    is_replaced |= !present.empty();
    reason = fmt::format("its member {} {}", member, present.empty() ? "has vanished" : "is another index now");
  }
  if (is_replaced) registry_.update(name, [](IndexState& state) { state.unconfirmed = true; });
  if (!reason.empty() && !before.tables.empty()) repairs_.queue(repairs_.whole_reconcile(name, reason));
  registry_.update(name, [&](IndexState& state) { state.members = std::move(recorded); });
  members_.set_existing(*spec.target, spec.rules, existing);
}

// A member that this state has never written to may be another state's alone.
void FamilyBuilder::confirm(const IndexSpec& spec, const std::stop_token& stop) {
  const Roster roster = read_roster(spec, stop).value_or(Roster{});
  const std::string writer = registry_.of(spec.target->name).writer;
  for (const auto& [member, index] : roster.members) {
    if (writer_entry(index, writer).is_object()) builder_.confirm(spec, index, stop);
  }
}

// The members of a generation have no names of their own yet.
std::optional<IndexInfo> FamilyBuilder::find_own(const IndexSpec& spec, const std::string& member,
                                                 const std::stop_token& stop) {
  if (!spec.is_generation) return builder_.client().find(member, stop);
  const auto& known = concretes_[spec.target->name];
  return known.contains(member) ? builder_.client().find(known.at(member), stop) : std::nullopt;
}

void FamilyBuilder::provide(const IndexSpec& spec, const std::string& member, const std::stop_token& stop) {
  IndexClient& client = builder_.client();
  const Target& target = *spec.target;
  const std::string family = family_of(spec);
  const IndexState state = registry_.of(target.name);
  auto index = find_own(spec, member, stop);

  const bool is_leftover = index && !spec.is_generation && state.members && state.members->contains(member) &&
                           builder_.is_leftover(*index, stop);
  const auto namesake = spec.is_generation ? client.find(member, stop) : index;
  const bool is_foreign =
      namesake && !is_leftover && !namesake->aliases.contains(family) && !namesake->aliases.contains(state.concrete);
  if (is_foreign || registry_.knows(member)) {
    return members_.refuse(target, member,
                           fmt::format("it belongs in {0}, and an index that is not of this family has that name; "
                                       "delete or rename that one, or give it the alias {1}",
                                       member, family));
  }
  if (const auto unfit = index ? unfit_for_writing(member, *index) : std::nullopt) throw SetupError{*unfit};

  if (!index || is_leftover) {
    index = builder_.create(spec,
                            {.name = spec.is_generation ? client.next_generation(member, stop) : member,
                             .is_generation = spec.is_generation,
                             .replaces_index = is_leftover,
                             .spanning = {target.name, state.concrete}},
                            stop);
  } else if (!index->aliases.contains(target.name)) {
    // Someone took it off the alias. The reconcile that this has caused is what asks for it now.
    client.change_aliases({{AliasChange::Kind::add, index->concrete, target.name}}, stop);
  }
  if (!index) return members_.set_ready(target, member, member, "", false);

  if (index->uuid.empty()) index = client.mark(std::move(*index), stop);
  builder_.extend_mapping(spec, *index, stop);
  if (spec.is_generation) concretes_[target.name][member] = index->concrete;
  // A UUID that is recorded stays, so that the next roster shows if the index was replaced.
  registry_.update(target.name, [&](IndexState& kept) {
    if (kept.members && (*kept.members)[member].empty()) (*kept.members)[member] = index->uuid;
  });
  members_.set_ready(target, member, spec.is_generation ? index->concrete : member, index->uuid,
                     !spec.is_generation && index->aliased);
}

}  // namespace tailrace
