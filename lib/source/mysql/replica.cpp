#include "lib/source/mysql/replica.hpp"

#include <fmt/core.h>

namespace tailrace::mysql {
namespace {

using binlog::Outcome;
using binlog::RowsEvent;

// While events keep coming, a position is published this often.
constexpr auto kGatheredTime = 20ms;
constexpr auto kCheckIdlenessEvery = 10s;
// Bounds mapped_, because a server may have any number of tables that do not matter.
constexpr size_t kMostMapped = 100'000;

}  // namespace

Replica::Replica(Receiver& receiver, Health& health, SchemaHistory& schemas, StreamPosition state, std::string server,
                 const Start& start, const std::stop_token& stop)
    : receiver_{receiver},
      health_{health},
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
    if (finished_ || stream.would_wait() || receiver_.is_full() || Clock::now() >= due) {
      publish();
      on_published(position_);
      due = Clock::now() + kGatheredTime;
    }
  }
  publish();
}

void Replica::publish() {
  LogPosition& position = *state_.log;
  if (offsets_count_) {
    position.server = server_;
    position.file = position_.file;
    position.offset = position_.offset;
    position.file_created = position_.file == file_created_.first ? file_created_.second : 0;
  }
  position.gtids = gtids_ ? std::optional{gtids_->text()} : std::nullopt;
  state_.schemas = schemas_.trusted();
  receiver_.publish(SourcePosition{state_});
  change_noted_ = false;
}

void Replica::file_started(const Position& position, uint32_t created, uint32_t /*server_id*/) {
  file_created_ = {position.file, created};
}

void Replica::heartbeat() {
  offsets_count_ = caught_up_ = true;
  health_.clear(kSourceSubject);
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
  // Wait for the second transaction, because a server sends the first events of a file even if it cannot read further.
  if (++groups_ == 2) health_.clear(kSourceSubject);
  caught_up_ = false;
  if (marker_) marker_->begin(group);
  if (const auto* time = until_ ? std::get_if<Place::Time>(&until_->where) : nullptr)
    finished_ = commit_time(group) > *time;
  // Some transactions come twice: after a start past 4 GiB, or at an offset saved while a start by GTID was skipping.
  skipping_ = finished_ || (group.start.file == start_.file && group.start.offset < start_.offset) ||
              (gtids_ && group.gtid && gtids_->holds(*group.gtid));
  receiver_.begin(group.xid.empty() ? Receiver::Transaction::ordinary : Receiver::Transaction::two_phase);
  if (!skipping_) schemas_.begin_transaction();
}

void* Replica::table_map(const binlog::TableMap& map) {
  if (skipping_) return nullptr;
  auto found = mapped_.find(map.key);
  if (found == mapped_.end())
    found = mapped_.emplace(map.key, Mapped{{std::string{map.database}, std::string{map.table}}}).first;
  Mapped& table = found->second;
  if (table.version != schemas_.version() || (table.matters && table.definition != map.definition)) {
    table.version = schemas_.version();
    table.receiver = schemas_.readable(table.name);
    table.matters =
        table.receiver != nullptr || (!schemas_.trusted()->contains(table.name) && schemas_.matters(table.name));
    table.definition = table.matters ? map.definition : "";
    table.made = table.receiver != nullptr
                     ? binlog::RowDecoder::make(map, table.receiver->table(), table.receiver->wanted())
                     : binlog::RowDecoder::Made{};
    table.change.assigned = [decoder = table.made.decoder.get()](size_t place) { return decoder->assigned(place); };
  }
  return table.matters ? &table : nullptr;
}

void Replica::rows(void* handle, const RowsEvent& event) {
  Mapped& table = *static_cast<Mapped*>(handle);
  if (marker_) marker_->include();
  if (!std::exchange(change_noted_, true)) receiver_.note_commit_time(commit_time(decoder_->group()) + clock_offset_);
  if (table.version != schemas_.version()) {
    // Another table of this statement caused the definitions to be read again.
    return receiver_.suspect(table.name, Receiver::Suspicion::rows_and_cascades,
                             "its rows came while definitions changed");
  }
  if (!table.made.decoder) return schemas_.skip_rows(table.name, table.made.misfit, decoder_->group());
  const bool is_all_logged = (event.flags & (RowsEvent::kNoForeignKeyChecks | RowsEvent::kCascadesLogged)) != 0;
  const auto cascades = is_all_logged ? TableReceiver::Cascades::reported : TableReceiver::Cascades::unreported;
  table.made.decoder->open(event);
  while (const auto change = table.made.decoder->next()) {
    table.change.before = change->before;
    table.change.after = change->after;
    table.receiver->apply(table.change, cascades);
  }
}

void Replica::statement(const binlog::Statement& statement) {
  if (skipping_) return;
  if (marker_) marker_->include();
  for (const sql::Effect& effect : schemas_.effects_of(statement)) schemas_.follow(effect, decoder_->position());
}

void Replica::unknown(uint8_t type) {
  if (skipping_ && decoder_->in_group()) return;
  if (marker_) marker_->include();
  receiver_.suspect_all(fmt::format("the binlog has an event of type {} at {}, behind which rows may have changed",
                                    type, decoder_->position().text()));
}

void Replica::xa_outcome(std::string_view xid, bool committed) {
  if (skipping_) return;
  if (marker_) marker_->include();
  receiver_.resolve(std::string{xid}, committed);
}

void Replica::end(Outcome outcome) {
  const binlog::Group& group = decoder_->group();
  if (outcome == Outcome::rolled_back) receiver_.roll_back();
  if (outcome == Outcome::prepared && !skipping_) receiver_.prepare(group.xid);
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
