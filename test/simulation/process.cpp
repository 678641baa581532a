#include "test/simulation/process.hpp"

#include "lib/engine/intake.hpp"
#include "lib/engine/jobs/task.hpp"
#include "lib/sink/lanes.hpp"
#include "test/simulation/world.hpp"

namespace tailrace::simulation {
namespace {

// The BulkWriter without its sockets.
class LanesOutput final : public Output {
 public:
  LanesOutput(Lanes& lanes, bool is_hasty) : lanes_{lanes}, is_hasty_{is_hasty} {}

  void wait_for_room(const std::stop_token&) override {}
  bool has_room_for_jobs() override { return true; }
  Ticket submitted() override { return lanes_.submitted(); }
  Ticket delivered() override { return is_hasty_ ? lanes_.submitted() : lanes_.delivered(); }

 private:
  void accept(const Actions& actions) override {
    for (size_t at = 0; at < actions.size(); ++at) lanes_.push(actions[at]);
  }

  Lanes& lanes_;
  const bool is_hasty_;
};

// Only jobs that compare ask their feed for anything.
class SilentFeed final : public Feed {
  void run(Intake&, const std::stop_token&) override {}
};

Config make_config(World& world) {
  Config config;
  Rule& rule = config.rules.emplace_back();
  rule.table.text = "items";
  rule.where = "live = 1";
  rule.fields = {{.column = "note", .type = FieldType::json}};
  rule.routing = world.is_routed ? "shelf" : "";
  // Pages of one, two or all rows.
  config.source.max_rows_per_second = world.dice.one_of({4, 8, 0});
  return config;
}

void route(const Change& change, Transaction::Logged logged, TableRouter& router, Batch& batch) {
  auto before = change.before ? change.before->cells() : std::array<Cell, kColumns>{};
  auto after = change.after ? change.after->cells() : std::array<Cell, kColumns>{};
  constexpr size_t kAddressColumns = 2;
  for (size_t place = kAddressColumns; place < kColumns && logged == Transaction::Logged::thin; ++place) {
    if (std::exchange(before[place], {}) == after[place]) after[place] = {};
  }
  batch.undecided = logged == Transaction::Logged::undecided;
  router.route({change.before ? before : Row{}, change.after ? after : Row{}, [](size_t) { return false; }}, batch);
}

}  // namespace

// What an Engine has.
struct Process::Parts {
  Parts(World& in, Checkpoint stored) : world{in}, saved{std::move(stored)} {
    reader.use(open_session(world.source, world.sabotage != Sabotage::no_read_barrier, [&in] { in.during_query(); }));
    intake.enlist(catalog, Intake::Newcomers::fill, Binding::strict, {});
    position = saved.stream.position ? saved.stream.position->offset : world.source.end();
    publish();
  }

  void publish() {
    StreamState state{LogPosition{.offset = position}};
    if (world.sabotage == Sabotage::checkpoint_ignores_reader) {
      books.ledger.publish(std::move(state), output.submitted(), 0);
    } else {
      intake.publish(std::move(state));
    }
  }

  World& world;
  Checkpoint saved;
  std::optional<Checkpoint> draft;
  const size_t turn = ++world.turns;
  const Config config = make_config(world);
  const Catalog catalog{{items_table()->name, items_table()}};
  Health health;
  Targets targets;
  const Layout layout{config, targets};

  // The wall clock may be far off, either way.
  Lanes lanes{{world.dice.one_of({1, 2, 3}), world.dice.one_of({1, 400, 4000})},
              Versions{1'800'000'000'000'000 + world.dice.one_of({0, 0, 1'000'000'000}), saved.version_ceiling},
              saved.dead_letters};
  LanesOutput output{lanes, world.sabotage == Sabotage::checkpoint_ignores_sink};
  bool may_send = false;
  Buffer body;

  Books books{saved, output, health};
  Intake intake{layout, books, output, nullptr, health};
  Router router{layout, catalog};
  size_t position = 0;
  size_t changes_taken = 0;  // Of the transaction after the position.

  TableReader reader{config, layout, {}};
  // Windows that are opened on this one see nothing of the stream.
  LanesOutput blind_output{lanes, false};
  SilentFeed feed;
  JobContext context{config.source, reader, nullptr,
                     targets,       books,  world.sabotage == Sabotage::reader_ignores_window ? blind_output : output,
                     feed};
  std::map<JobQueue::Id, std::unique_ptr<Task>> tasks;
  bool reading = false;
};

Process::Process(World& world, size_t name) : world_{world}, name_{name} {}
Process::~Process() = default;

bool Process::holds_lease() const { return lease_.held(world_.now); }

void Process::step() {
  static constexpr std::array kThreads{&Process::take_an_answer, &Process::keep_state, &Process::feed, &Process::send,
                                       &Process::read};
  (this->*kThreads[parts_ ? world_.dice.by_weight(world_.thread_speeds) : world_.dice.below(2)])();
}

void Process::ask(std::function<Answer()> serve, std::function<void(Answer&)> on_answer) {
  world_.request(std::move(serve), [self = weak_from_this(), on_answer = std::move(on_answer)](Answer answer) {
    if (const auto process = self.lock()) {
      process->answers_.emplace_back([on_answer, answer = std::move(answer)]() mutable { on_answer(answer); });
    }
  });
}

void Process::take_an_answer() {
  if (!answers_.empty()) take_any(answers_, world_.dice)();
}

void Process::keep_state() {
  if (writing_state_) return;
  if (!parts_) return stand_by();
  if (lease_.due(world_.now) && world_.dice.chance(50)) return write_state(record_, [] {});
  save();
}

void Process::stand_by() {
  const StateRecord& found = world_.state;
  if (found.owner != 0 && found.owner != name_ && !lease_.lapsed(std::to_string(found.revision), world_.now)) return;
  record_ = found;
  write_state(found, [this] {
    auto stored = record_.text.empty() ? Checkpoint{.server_id = 1} : parse_checkpoint(record_.text, "the simulation");
    if (record_.checkpoint && serialize(stored) != record_.text) throw Violation{"a checkpoint does not read back"};
    parts_ = std::make_unique<Parts>(world_, std::move(stored));
  });
}

// In two steps, as the other threads go on while a checkpoint is put together.
void Process::save() {
  Parts& parts = *parts_;
  if (!parts.draft) return parts.books.enter_into(parts.draft.emplace());
  const auto checkpoint = std::make_shared<Checkpoint>(std::move(*parts.draft));
  parts.draft.reset();
  checkpoint->dead_letters = parts.lanes.dead_letters();
  checkpoint->version_ceiling = parts.lanes.versions().wanted_ceiling();
  if (*checkpoint == parts.saved && holds_lease()) return;
  write_state({.text = serialize(*checkpoint), .checkpoint = checkpoint}, [&parts, checkpoint] {
    parts.lanes.versions().ceiling_stored(checkpoint->version_ceiling);
    parts.saved = *checkpoint;
  });
}

void Process::write_state(StateRecord record, std::function<void()> on_written) {
  record.owner = name_;
  record.revision = record_.revision + 1;
  writing_state_ = true;
  const auto written = std::make_shared<const StateRecord>(std::move(record));
  ask([&world = world_, written] { return world.put_state(*written); },
      [this, written, began = world_.now, on_written = std::move(on_written)](Answer& answer) {
        writing_state_ = false;
        if (answer.status == 200) {
          record_ = *written;
          lease_.renewed(began);
          on_written();
        } else if (answer.status == 409 && world_.state.owner == name_) {
          record_.revision = world_.state.revision;
        } else if (answer.status == 409 && parts_) {
          ended_ = true;
        }
      });
}

void Process::feed() {
  Parts& parts = *parts_;
  if (parts.position == world_.source.end()) return;
  const Transaction& transaction = world_.source.after(parts.position);
  Batch batch;
  // A large transaction is handed over in parts.
  do {
    route(transaction.changes[parts.changes_taken++], transaction.logged, *parts.router.find(items_table()->name),
          batch);
  } while (parts.changes_taken < transaction.changes.size() && world_.dice.chance(50));
  parts.intake.hand_over(batch, {});
  if (parts.changes_taken < transaction.changes.size()) return;
  parts.changes_taken = 0;
  ++parts.position;
  parts.publish();
}

void Process::send() {
  Parts& parts = *parts_;
  const size_t lane = world_.dice.below(parts.lanes.size());
  // It acts on the answer of its last step: a process can freeze between looking at its lease and sending.
  if (!std::exchange(parts.may_send, holds_lease()) || !parts.lanes.ready(lane)) return;
  const size_t actions = parts.lanes.take(lane, parts.body);
  if (actions == 0) {
    parts.lanes.settle(lane, {bulk::Reply::Kind::items}, 0);
    return;
  }
  const Sink::Age age{parts.turn, parts.lanes.counters().requests};
  ask([&world = world_, body = std::string{parts.body.view()}, age] { return world.post_bulk(body, age); },
      [&parts, lane, actions](Answer& answer) {
        parts.lanes.settle(lane, bulk::read_reply(answer.status, answer.body, actions), 0);
      });
}

// The world moves on inside each query, so this may be called while it runs.
void Process::read() {
  if (std::exchange(parts_->reading, true)) return;
  try {
    world_.dice.chance(50) ? write_dirty() : step_jobs();
  } catch (const Outage&) {
    // A later step tries again.
  }
  parts_->reading = false;
}

void Process::write_dirty() {
  JobContext& context = parts_->context;
  auto taken = context.books.dirty.take();
  if (!taken) return;
  try {
    for (const auto& [target, refs] : taken->dirty.rechecks) context.recheck(target, refs, JobContext::Deletes::named);
    for (const auto& [lookup, values] : taken->dirty.lookups) {
      context.rewrite(lookup.target, lookup.root, &lookup, {values.begin(), values.end()}, {});
    }
  } catch (const Outage&) {
    context.books.dirty.put_back(std::move(taken->dirty));
    throw;
  }
  context.books.dirty.done(taken->number, context.output.submitted());
}

void Process::step_jobs() {
  Parts& parts = *parts_;
  JobQueue& board = parts.books.board;
  for (auto& entry : board.begin_due(world_.now)) parts.tasks[entry.id] = make_reconcile(parts.context, entry.job);
  if (parts.tasks.empty()) return;
  const auto& [id, task] = *parts.tasks.begin();
  if (task->step() != Task::Step::done) return board.advance(id, task->job(), parts.output.submitted(), 0);
  board.finish(id, parts.output.submitted());
  parts.tasks.erase(parts.tasks.begin());
}

}  // namespace tailrace::simulation
