// Parses the bytes of each kind of event. What an event means for the stream is decided in stream.cpp.
#pragma once

#include <cstdint>
#include <string_view>

#include "protocol/binlog/events.hpp"
#include "protocol/buffer.hpp"
#include "protocol/byte_reader.hpp"

namespace tailrace::binlog {

enum class EventType : uint8_t {
  query = 2,
  stop = 3,
  rotate = 4,
  intvar = 5,
  append_block = 9,
  delete_file = 11,
  rand = 13,
  user_var = 14,
  format_description = 15,
  xid = 16,
  begin_load_query = 17,
  execute_load_query = 18,
  table_map = 19,
  write_rows_v1 = 23,
  update_rows_v1 = 24,
  delete_rows_v1 = 25,
  incident = 26,
  heartbeat = 27,
  ignorable = 28,
  rows_query = 29,
  write_rows = 30,
  update_rows = 31,
  delete_rows = 32,
  gtid = 33,
  anonymous_gtid = 34,
  previous_gtids = 35,
  transaction_context = 36,
  view_change = 37,
  xa_prepare = 38,
  partial_update_rows = 39,
  transaction_payload = 40,
  heartbeat_v2 = 41,
  tagged_gtid = 42,
  // MariaDB's own.
  annotate_rows = 160,
  binlog_checkpoint = 161,
  mariadb_gtid = 162,
  gtid_list = 163,
  start_encryption = 164,
  compressed_query = 165,
  compressed_write_rows_v1 = 166,
  compressed_update_rows_v1 = 167,
  compressed_delete_rows_v1 = 168,
  compressed_write_rows = 169,
  compressed_update_rows = 170,
  compressed_delete_rows = 171,
};

struct Header {
  static constexpr size_t kSize = 19;
  static constexpr uint16_t kFileInUse = 0x01;
  static constexpr uint16_t kThreadSpecific = 0x04;
  static constexpr uint16_t kArtificial = 0x20;
  static constexpr uint16_t kIgnorable = 0x80;

  static Header read(ByteReader& in) {
    ByteReader fields(in.bytes(kSize, "the event's header"));
    return {fields.u32(""), EventType{fields.u8("")}, fields.u32(""), fields.u32(""), fields.u32(""), fields.u16("")};
  }

  uint32_t timestamp;
  EventType type;
  uint32_t server_id;
  uint32_t size;
  uint32_t end_offset;  // The low 32 bits. Zero if the server does not say.
  uint16_t flags;
};

// A server's largest packet, and so its largest value or statement.
constexpr size_t kLargestValue = 1 << 30;

// Spells an xid as the binlog does. `data` is the transaction's id followed by the branch's.
std::string xid_text(std::string_view data, size_t transaction_size, int64_t format);

// Reads any of MySQL's three GTID events, and fills in the group's GTID and commit time.
void read_mysql_gtid(EventType type, ByteReader body, Group& group);
// Fills in `group`. Returns true if the group is a single statement with no terminator.
bool read_mariadb_gtid(const Header& header, ByteReader body, Group& group);

struct Heartbeat {
  std::string_view file;
  std::optional<uint64_t> offset;  // Set if the event has a full offset, beyond the header's 32 bits.
};
Heartbeat read_heartbeat(const Header& header, ByteReader body, bool mariadb);

// The results of these two may point into `inflated`.
Statement read_query(EventType type, ByteReader body, Buffer& inflated);
// `body` is what follows the table id and flags.
RowsEvent read_rows(EventType type, uint16_t flags, ByteReader body, Buffer& inflated);
// `body` is what follows the table id and flags.
TableMap read_table_map(ByteReader body, bool mariadb);

}  // namespace tailrace::binlog
