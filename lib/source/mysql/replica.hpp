#pragma once

#include <unordered_map>

#include "lib/base/health.hpp"
#include "lib/source/feed.hpp"
#include "lib/source/mysql/gtid_marker.hpp"
#include "lib/source/mysql/schema_history.hpp"
#include "protocol/binlog/rows.hpp"

namespace tailrace::mysql {

// Decodes the transactions of one binlog connection, and hands them to the receiver.
class Replica final : public binlog::Handler {
 public:
  // `state` is the position at the start. `server` is the identity of the server that sends the events.
  Replica(Receiver& receiver, Health& health, SchemaHistory& schemas, StreamPosition state, std::string server,
          const Start& start, const std::stop_token& stop);

  // For a start whose GTID set is not known. `executed` must hold every transaction before the start, and none after
  // `at`. The set is then exact once the stream reaches `at`.
  void anchor_gtids(GtidSet executed, Position at) { anchor_.emplace(std::move(executed), std::move(at)); }
  // The offset converts commit times to our clock.
  void set_clock_offset(std::chrono::microseconds ours_minus_theirs) { clock_offset_ = ours_minus_theirs; }
  void stop_at(Place place) { until_ = std::move(place); }
  void mark_with(GtidMarker marker) { marker_.emplace(std::move(marker)); }

  // `ask_for_end` returns the end of the server's log. It is used to notice a stream that is stuck behind that end.
  void watch(std::function<Position()> ask_for_end) { ask_for_end_ = std::move(ask_for_end); }

  // Follows the stream up to the place given to stop_at(), and calls `on_published` with each published position.
  void follow(EventStream& stream, const std::function<void(const Position&)>& on_published);
  // Whether part of a transaction has been sent on before its commit.
  bool is_ahead_of_commit() const { return decoder_->in_group() && receiver_.has_sent_uncommitted(); }

 private:
  // A table that the stream has named.
  struct Mapped {
    TableName name;
    uint64_t version = 0;  // The SchemaHistory::version() that the other members are valid for.
    bool matters = false;
    TableReceiver* receiver = nullptr;  // Null while its definition is not known.
    std::string definition;
    binlog::RowDecoder::Made made;
    RowChange change;
  };
  struct TextHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  void file_started(const Position& position, uint32_t created, uint32_t server_id) override;
  void begin(const binlog::Group& group) override;
  void* table_map(const binlog::TableMap& map) override;
  void rows(void* table, const binlog::RowsEvent& event) override;
  void statement(const binlog::Statement& statement) override;
  void savepoint(std::string_view name) override { receiver_.savepoint(name); }
  void rollback_to(std::string_view name) override { receiver_.roll_back_to(name); }
  void xa_outcome(std::string_view xid, bool committed) override;
  void end(binlog::Outcome outcome) override;
  void unknown(uint8_t type) override;
  void idle() override { reach_boundary(); }
  void heartbeat() override;

  void reach_boundary();
  void check_idleness();
  bool has_reached_end() const;
  void publish();

  Receiver& receiver_;
  Health& health_;
  SchemaHistory& schemas_;
  const std::stop_token stop_;
  const binlog::Decoder* decoder_ = nullptr;
  StreamPosition state_;
  const Position start_;
  const std::string server_;
  // False while MariaDB may still be skipping transactions for a start by GTID, which it does silently. A restart from
  // an offset that was stored meanwhile would bring the skipped transactions again.
  bool offsets_count_;
  Position position_;  // The last boundary.
  std::pair<std::string, uint32_t> file_created_;
  std::optional<GtidSet> gtids_;
  std::optional<std::pair<GtidSet, Position>> anchor_;
  std::optional<Place> until_;
  std::optional<GtidMarker> marker_;  // Set if tables are read on a replica.
  std::chrono::microseconds clock_offset_{};
  std::function<Position()> ask_for_end_;
  Clock::time_point next_check_;
  std::optional<Position> behind_at_;  // Where the stream was idle at the last check, if the log ended elsewhere.
  bool at_boundary_ = false;
  bool caught_up_ = false;  // The last event was a heartbeat.
  bool finished_ = false;
  std::unordered_map<std::string, Mapped, TextHash, std::equal_to<>> mapped_;

  bool change_noted_ = false;

  uint64_t groups_ = 0;    // How many transactions have begun.
  bool skipping_ = false;  // The open transaction is not to be applied.
};

}  // namespace tailrace::mysql
