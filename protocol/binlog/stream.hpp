// Turns the events of a binlog, from a dump connection or a file, into transactions.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "protocol/binlog/events.hpp"
#include "protocol/binlog/payload.hpp"
#include "protocol/buffer.hpp"
#include "protocol/byte_reader.hpp"

namespace tailrace::binlog {

struct Header;

// The calls come in this order:
//
//   stream = { file_started | unknown | idle | group }
//   group  = begin { table_map | rows | statement | savepoint | rollback_to | xa_outcome | unknown } end
//
// During end() and idle(), Decoder::position() is a boundary that a stream can start from.
class Handler {
 public:
  virtual ~Handler() = default;

  // `created` is when the file was begun, in seconds. It is also called if the stream starts in the middle of a file.
  virtual void file_started(const Position& /*position*/, uint32_t /*created*/, uint32_t /*server_id*/) {}

  // The group stays as it is until end() has returned.
  virtual void begin(const Group& /*group*/) {}
  // The result is passed to rows() until the statement ends. If it is null, the table's rows are skipped.
  virtual void* table_map(const TableMap& /*map*/) { return nullptr; }
  virtual void rows(void* /*table*/, const RowsEvent& /*event*/) {}
  // Any SQL but transaction control. An ALTER that was logged in two phases comes once, at its commit.
  virtual void statement(const Statement& /*statement*/) {}
  // Names come unquoted and with ASCII letters in lower case, since the server ignores their case.
  virtual void savepoint(std::string_view /*name*/) {}
  virtual void rollback_to(std::string_view /*name*/) {}
  // The commit or rollback of a group that ended as prepared, perhaps long ago.
  virtual void xa_outcome(std::string_view /*xid*/, bool /*committed*/) {}
  virtual void end(Outcome /*outcome*/) {}

  // An INCIDENT (26), or an event that is not known and may not be ignored: rows may have changed unseen.
  virtual void unknown(uint8_t /*type*/) {}
  // The server has nothing to send, or is skipping what a dump by GTID leaves out.
  virtual void heartbeat() {}
  // Called after each heartbeat or other event between groups.
  virtual void idle() {}
};

// Decodes one connection or one sequence of files. It cannot be used after it or its handler has thrown. The client may
// announce either 'NONE' or 'CRC32' as its @master_binlog_checksum.
class Decoder {
 public:
  // A dump connection names its start in its first event, so only a reader of files needs to give one.
  explicit Decoder(Handler& handler, Position start = {}) : handler_(handler), position_(std::move(start)) {}

  // Takes one whole event, from its header to its checksum. Throws DecodeError.
  void feed(std::string_view event);

  // The end of the last event.
  const Position& position() const { return position_; }
  bool in_group() const { return state_ != State::between; }
  const Group& group() const { return group_; }
  bool mariadb() const { return mariadb_; }

 private:
  enum class State : uint8_t {
    between,
    announced,    // After MySQL's GTID event, which does not tell what kind of group follows.
    standalone,   // The next statement ends the group.
    transaction,  // A terminator ends the group.
  };
  enum class Checksum : uint8_t { not_told, none, crc32 };
  struct MappedTable {
    uint64_t id;
    void* handle;
  };

  ByteReader checked_body(const Header& header, std::string_view event);
  void advance(const Header& header);
  void move_to(uint32_t low_bits);
  void dispatch(const Header& header, ByteReader body);

  void on_rotate(ByteReader body);
  void on_heartbeat(const Header& header, ByteReader body);
  void on_format_description(const Header& header, ByteReader body);
  void on_gtid(const Header& header, ByteReader body);
  void on_query(const Header& header, ByteReader body);
  void on_statement(const Header& header, Statement statement);
  void on_table_map(ByteReader body);
  void on_rows(const Header& header, ByteReader body);
  void on_payload(ByteReader body);
  void on_unknown(const Header& header);

  void announce(const Header& header);
  void begin(State state);
  void require_group(const char* event);
  void end(Outcome outcome);
  void end_cut_off_group();

  Handler& handler_;
  Position position_;
  uint64_t event_start_ = 0;
  Checksum checksum_ = Checksum::not_told;
  bool mariadb_ = false;
  State state_ = State::between;
  Group group_;
  std::vector<MappedTable> tables_;  // Of the current statement.
  PayloadReader payload_;
  Buffer inflated_;
};

}  // namespace tailrace::binlog
