#include "lib/source/mysql/replica.hpp"

#include <fmt/core.h>

namespace tailrace::mysql {
namespace {

using binlog::Outcome;
using binlog::RowsEvent;

constexpr size_t kTransactionBytes = 4 << 20;
constexpr size_t kTransactionKeys = 10'000;
// While events keep coming, this much is gathered before it is handed over.
constexpr size_t kGatheredBytes = 256 << 10;
constexpr auto kGatheredTime = 20ms;
constexpr auto kCheckIdlenessEvery = 10s;
// A server may have any number of tables that do not matter.
constexpr size_t kMostMapped = 100'000;
// Some frameworks name a new one for each row. A rollback to one that was forgotten costs a reconcile.
constexpr size_t kMostSavepoints = 10'000;

}  // namespace

Replica::Replica(Intake& intake, SchemaHistory& schemas, StreamState state, std::string server, const Start& start,
                 const std::stop_token& stop)
    : intake_{intake},
      schemas_{schemas},
      stop_{stop},
      state_{std::move(state)},
      start_{start.dump.position},
      server_{std::move(server)},
      offsets_count_{!start.dump.after},
      position_{start.dump.position},
      file_created_{start.dump.position.file, start.file_created},
      gtids_{start.gtids} {}

void Replica::follow(EventStream& stream, const std::function<void(const Position&)>& on_published) {
  decoder_ = &stream.decoder();
  for (auto due = Clock::now(); !finished_;) {
    throw_if_stopped(stop_);
    if (!stream.advance()) throw Outage{"the server has ended the binlog stream, as it does when it shuts down"};
    if (!std::exchange(at_boundary_, false) || decoder_->in_group()) continue;
    if (caught_up_) check_idleness();
    finished_ = finished_ || has_reached_end();
    if (finished_ || stream.would_wait() || batch_.actions.size_bytes() > kGatheredBytes || Clock::now() >= due) {
      publish();
      on_published(position_);
      due = Clock::now() + kGatheredTime;
    }
  }
  publish();
}

void Replica::publish() {
  intake_.hand_over(batch_, stop_);
  LogPosition& position = *state_.position;
  if (offsets_count_) {
    position.server = server_;
    position.file = position_.file;
    position.offset = position_.offset;
    position.file_created = position_.file == file_created_.first ? file_created_.second : 0;
  }
  position.gtids = gtids_ ? std::optional{gtids_->text()} : std::nullopt;
  state_.catalog = schemas_.trusted();
  intake_.publish(state_);
  change_noted_ = false;
}

void Replica::file_started(const Position& position, uint32_t created, uint32_t /*server_id*/) {
  file_created_ = {position.file, created};
}

void Replica::heartbeat() {
  offsets_count_ = caught_up_ = true;
  intake_.source_is_well();
}

void Replica::reach_boundary() {
  const Position& position = decoder_->position();
  if (finished_ || (position.file == start_.file && position.offset < start_.offset)) return;
  position_ = position;
  at_boundary_ = true;
  schemas_.pass(position);
  if (anchor_ && position >= anchor_->second) gtids_ = std::exchange(anchor_, {})->first;
  if (mapped_.size() > kMostMapped) mapped_.clear();
}

// After a reset of the log, MySQL may go on sending heartbeats from the file that it has deleted.
void Replica::check_idleness() {
  if (Clock::now() < next_check_) return;
  const Position end = ask_for_end_();
  if (end != position_ && behind_at_ == position_) {
    throw Outage{fmt::format("the binlog stream idles at {}, but the log ends at {}", position_.text(), end.text())};
  }
  behind_at_ = end != position_ ? std::optional{position_} : std::nullopt;
  next_check_ = Clock::now() + (behind_at_ ? 0s : kCheckIdlenessEvery);
}

bool Replica::has_reached_end() const {
  if (!until_) return false;
  if (const auto* end = std::get_if<Position>(&until_->where)) return position_ >= *end;
  if (const auto* wanted = std::get_if<GtidSet>(&until_->where)) return gtids_ && gtids_->contains(*wanted);
  return caught_up_ && std::chrono::system_clock::now() - clock_offset_ > std::get<Place::Time>(until_->where) + 2s;
}

void Replica::begin(const binlog::Group& group) {
  // Not before, as a server sends the first events of a file even if it cannot read on.
  if (++group_ == 2) intake_.source_is_well();
  caught_up_ = false;
  touched_.clear();
  savepoints_.clear();
  keys_overflowed_ = false;
  if (const auto* time = until_ ? std::get_if<Place::Time>(&until_->where) : nullptr)
    finished_ = commit_time(group) > *time;
  // A start past 4 GiB, or an offset that was saved while a dump by GTID was still skipping, brings some again.
  skipping_ = finished_ || (group.start.file == start_.file && group.start.offset < start_.offset) ||
              (gtids_ && group.gtid && gtids_->holds(*group.gtid));
  if (!group.xid.empty()) {
    intake_.hand_over(batch_, stop_);
    batch_.undecided = true;
  }
  group_start_ = {batch_.actions.size(), spills_};
}

void* Replica::table_map(const binlog::TableMap& map) {
  if (skipping_) return nullptr;
  auto found = mapped_.find(map.key);
  if (found == mapped_.end())
    found = mapped_.emplace(map.key, Mapped{{std::string{map.database}, std::string{map.table}}}).first;
  Mapped& table = found->second;
  if (table.version != schemas_.version() || (table.matters && table.definition != map.definition)) {
    table.version = schemas_.version();
    table.router = schemas_.readable(table.name);
    table.matters =
        table.router != nullptr || (!schemas_.trusted()->contains(table.name) && schemas_.matters(table.name));
    table.definition = table.matters ? map.definition : "";
    table.made = table.router != nullptr ? binlog::RowDecoder::make(map, table.router->table(), table.router->wanted())
                                         : binlog::RowDecoder::Made{};
    table.change.assigned = [decoder = table.made.decoder.get()](size_t place) { return decoder->assigned(place); };
  }
  return table.matters ? &table : nullptr;
}

void Replica::rows(void* handle, const RowsEvent& event) {
  Mapped& table = *static_cast<Mapped*>(handle);
  if (std::exchange(table.last_group, group_) != group_) touched_.push_back(&table);
  if (!std::exchange(change_noted_, true))
    intake_.books().ledger.note_change(commit_time(decoder_->group()) + clock_offset_);
  if (table.version != schemas_.version()) {
    // Another table of this statement made us look at the source again.
    return schemas_.router().suspect_with_dependants(table.name, "its rows came while definitions changed",
                                                     batch_.followups);
  }
  if (!table.made.decoder) return schemas_.skip_rows(table.name, table.made.misfit, decoder_->group().start, batch_);

  const bool cascades = (event.flags & (RowsEvent::kNoForeignKeyChecks | RowsEvent::kCascadesLogged)) == 0;
  table.made.decoder->open(event);
  while (const auto change = table.made.decoder->next()) {
    table.change.before = change->before;
    table.change.after = change->after;
    table.router->route(table.change, batch_);
    if (cascades) schemas_.router().cascade(*table.router, table.change, batch_);
  }
  if (batch_.actions.size_bytes() > kTransactionBytes || batch_.followups.size() > kTransactionKeys) spill();
}

void Replica::spill() {
  if (batch_.undecided) {
    // Too many keys for a checkpoint to hold until the outcome.
    keys_overflowed_ = true;
    batch_.followups = {};
    return;
  }
  intake_.hand_over(batch_, stop_);
  ++spills_;
}

void Replica::statement(const binlog::Statement& statement) {
  if (skipping_) return;
  for (const sql::Effect& effect : schemas_.effects_of(statement)) {
    // What DDL queues must come after the rows before it.
    if (!std::holds_alternative<sql::Dml>(effect) && !batch_.undecided) spill();
    schemas_.follow(effect, decoder_->position(), batch_.followups);
  }
}

void Replica::unknown(uint8_t type) {
  if (skipping_ && decoder_->in_group()) return;
  if (!batch_.undecided) spill();
  intake_.suspect_all(fmt::format("the binlog has an event of type {} at {}, behind which rows may have changed", type,
                                  decoder_->position().text()));
}

void Replica::suspect_touched(const std::string& reason) {
  for (const Mapped* table : touched_) schemas_.router().suspect_with_dependants(table->name, reason, batch_.followups);
}

// What was left to the reader needs no undoing, as it reads what stands.
void Replica::undo(const Savepoint& point) {
  if (point.spills == spills_) return batch_.actions.truncate(point.actions);
  suspect_touched("a transaction too large to hold back was rolled back");
}

void Replica::savepoint(std::string_view name) {
  if (savepoints_.size() >= kMostSavepoints) savepoints_.clear();
  savepoints_[std::string{name}] = {batch_.actions.size(), spills_};
}

void Replica::rollback_to(std::string_view name) {
  const auto found = savepoints_.find(name);
  undo(found != savepoints_.end() ? found->second : Savepoint{0, spills_ - 1});
}

void Replica::xa_outcome(std::string_view xid, bool committed) {
  if (skipping_) return;
  const auto prepared = state_.prepared.extract(std::string{xid});
  if (!committed) return;
  if (!prepared || prepared.mapped()->rules != intake_.layout().fingerprint()) {
    intake_.hand_over(batch_, stop_);
    return intake_.suspect_all("an XA transaction was committed whose rows were logged before they were followed");
  }
  Followups followups = prepared.mapped()->on_commit;
  batch_.followups.dirty.absorb(std::move(followups.dirty));
  for (Job& job : followups.jobs) batch_.followups.add(std::move(job));
}

void Replica::end(Outcome outcome) {
  const binlog::Group& group = decoder_->group();
  if (keys_overflowed_) suspect_touched("a large XA transaction was committed");
  if (outcome == Outcome::rolled_back) undo(group_start_);
  if (outcome == Outcome::prepared && !skipping_) {
    state_.prepared[group.xid] =
        std::make_shared<Prepared>(Prepared{intake_.layout().fingerprint(), std::exchange(batch_.followups, {})});
  }
  batch_.undecided = false;
  if (finished_) return;
  if (!group.gtid) {
    gtids_.reset();
    anchor_.reset();
  } else if (!group.cut_off) {
    if (gtids_) gtids_->add(*group.gtid);
    if (anchor_) anchor_->first.add(*group.gtid);
  }
  offsets_count_ = true;
  if (!group.cut_off) reach_boundary();
}

}  // namespace tailrace::mysql
