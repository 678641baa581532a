#include "test/simulation/world.hpp"

#include <fmt/core.h>

namespace tailrace::simulation {
namespace {

constexpr size_t kStormSteps = 400;
constexpr size_t kMostCalmSteps = 20'000;

// Whether a job in the checkpoint has yet to come to the row.
bool awaits_job(size_t id, const Checkpoint& checkpoint) {
  return std::ranges::any_of(checkpoint.jobs, [&](const Job& job) {
    return !job.tables.empty() && (job.cursor.values.empty() || std::stoul(job.cursor.values[0]) < id);
  });
}

}  // namespace

void World::run() {
  for (size_t steps = 0; steps < kStormSteps; ++steps) step();
  fault_percent_ = commit_rate_ = trouble_rate_ = 0;
  for (size_t steps = 0; !is_all_saved(); ++steps) {
    if (steps == kMostCalmSteps) throw Violation{"convergence: the checkpoint does not reach the end of the log"};
    step();
  }
  // From here on check() holds the whole index to the table, while all that is stale has its turn.
  for (Machine& machine : machines_) machine.frozen_until = now;
  for (size_t steps = 0; steps < 30 || !late_.empty(); ++steps) {
    step();
    if (!late_.empty()) take_any(late_, dice)();
  }
}

void World::step() {
  switch (dice.by_weight(std::array<size_t, 7>{100, 25, 1, 3, 2, commit_rate_, trouble_rate_})) {
    case 0: return step_a_process();
    case 1: return flying_.empty() ? step_a_process() : take_any(flying_, dice)();
    case 2: return late_.empty() ? step_a_process() : take_any(late_, dice)();
    case 3: return pass_time();
    case 4: return source.reveal();
    case 5: return source.commit();
    default: return make_trouble();
  }
}

void World::step_a_process() {
  // A standby has little to do.
  const bool first_owns = machines_[0].process && machines_[0].process->holds_lease();
  const bool second_owns = machines_[1].process && machines_[1].process->holds_lease();
  Machine& machine = machines_[dice.chance(first_owns ? 93 : second_owns ? 7 : 50) ? 0 : 1];
  if (machine.frozen_until > now) {
    now += 200ms;
    return;
  }
  if (!first_owns && !second_owns) now += dice.below(600) * 1ms;
  if (!machine.process || machine.process->has_ended())
    machine.process = std::make_shared<Process>(*this, ++last_name_);
  // The copy lets a process that crashes inside a query return from it, to no effect.
  std::shared_ptr { machine.process } -> step();
}

void World::pass_time() { now += dice.below(1000) * 1ms; }

void World::make_trouble() {
  Machine& machine = machines_[dice.below(machines_.size())];
  switch (dice.below(4)) {
    case 0: return sink_.raise_a_version();
    case 1: machine.frozen_until = now + dice.one_of({5, 12, 25}) * 1s; return;
    default: return crash(machine);
  }
}

void World::crash(Machine& machine) {
  machine = {};
  // What it had sent may be long on its way. The living are told of a time-out soon enough, so theirs may be too.
  if (dice.chance(50)) std::ranges::move(std::exchange(flying_, {}), std::back_inserter(late_));
}

void World::request(std::function<Answer()> serve, std::function<void(Answer)> on_answer) {
  if (!dice.chance(fault_percent_)) {
    flying_.emplace_back([serve = std::move(serve), on_answer = std::move(on_answer)] { on_answer(serve()); });
    return;
  }
  if (dice.chance(80)) (dice.chance(70) ? late_ : flying_).emplace_back(std::move(serve));
  flying_.emplace_back([on_answer = std::move(on_answer)] { on_answer({}); });
}

Answer World::post_bulk(std::string_view body, Sink::Age age) {
  Answer answer = sink_.bulk(body, age, fault_percent_);
  check();
  return answer;
}

Answer World::put_state(const StateRecord& record) {
  if (record.revision != state.revision + 1) return {409};
  const auto holds = [](const Machine& machine) { return machine.process && machine.process->holds_lease(); };
  if (record.owner != state.owner && std::ranges::any_of(machines_, holds)) {
    throw Violation{"the state was taken from an owner that holds its lease"};
  }
  state = record;
  check();
  return {200};
}

void World::during_query() {
  for (size_t steps = dice.one_of({0, 3, 20}); steps > 0; --steps) step();
  if (dice.chance(fault_percent_ / 2)) throw Outage{"the connection was cut"};
}

bool World::is_all_saved() const {
  return state.checkpoint && state.checkpoint->jobs.empty() &&
         state.checkpoint->stream.position.value_or(LogPosition{}).offset == source.end();
}

// Promise 1, at every moment: what a start from the stored checkpoint would not write again must be right already.
void World::check() const {
  if (!state.checkpoint) return;
  const Checkpoint& checkpoint = *state.checkpoint;
  if (!checkpoint.stream.position) throw Violation{"a checkpoint has no position"};
  for (size_t id = 0; id < kIds; ++id) {
    if (source.changed_since(id, checkpoint.stream.position->offset) || awaits_job(id, checkpoint)) continue;
    check_document(id, checkpoint.dead_letters);
  }
}

void World::check_document(size_t id, const DeadLetters& letters) const {
  const MaybeItem& row = source.row(id);
  const bool is_wanted = row && row->live;
  const bool is_flawed = is_wanted && row->flaw != Item::Flaw::none;
  if (letters.contains({"items", std::to_string(id)}) != is_flawed) {
    throw Violation{fmt::format("promise 1: document {} is {} the dead letters", id, is_flawed ? "not in" : "left in")};
  }
  for (size_t shard = 0; shard < Sink::kShards; ++shard) {
    const bool is_its_place = is_wanted && shard == (is_routed ? row->shelf % Sink::kShards : 0);
    // A refusal leaves the document as it was.
    if (is_its_place && is_flawed) continue;
    const std::string_view expected = is_its_place ? row->document : std::string_view{};
    if (const std::string& found = sink_.document(id, shard); found != expected) {
      throw Violation{fmt::format("promise 1: shard {} has [{}] for document {}, and should have [{}]", shard, found,
                                  id, expected)};
    }
  }
}

}  // namespace tailrace::simulation
