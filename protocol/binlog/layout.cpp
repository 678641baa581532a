#include "protocol/binlog/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "protocol/binlog/inflate.hpp"
#include "protocol/charset.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::binlog {
namespace {

// Reads an integer of MySQL's serialization library. The first byte's trailing one bits count the bytes that follow.
uint64_t read_varint(ByteReader& in, const char* field) {
  const int width = std::countr_one(in.peek(field)) + 1;
  if (width <= 8) return in.little_endian(width, field) >> width;
  in.skip(1, field);
  return in.u64(field);
}

void read_tagged_gtid(ByteReader body, Group& group) {
  enum Field : uint64_t { kUuid = 1, kNumber = 2, kTag = 3, kCommitTime = 6 };
  read_varint(body, "the GTID's format version");
  read_varint(body, "the GTID's size");
  read_varint(body, "the GTID's last mandatory field");
  MysqlGtid gtid;
  // Fields come in order, and none after the commit time is of use.
  while (!body.empty() && !group.commit_time_us) {
    switch (read_varint(body, "a GTID field's id")) {
      case kUuid:
        for (uint8_t& byte : gtid.origin.uuid) byte = static_cast<uint8_t>(read_varint(body, "the GTID's UUID"));
        break;
      case kNumber: gtid.number = read_varint(body, "the GTID's number") >> 1; break;  // The low bit is a sign.
      case kTag: gtid.origin.tag = body.bytes(read_varint(body, "the GTID's tag"), "the GTID's tag"); break;
      case kCommitTime: group.commit_time_us = read_varint(body, "the commit time"); break;
      default: read_varint(body, "a GTID field");
    }
  }
  group.gtid = std::move(gtid);
}

std::string read_xid(ByteReader& in) {
  const auto format = static_cast<int32_t>(in.u32("the xid's format"));
  const uint8_t transaction_size = in.u8("the xid's size");
  const uint8_t branch_size = in.u8("the xid's size");
  return xid_text(in.bytes(transaction_size + branch_size, "the xid"), transaction_size, format);
}

// The variables have no lengths, so reading ends at the first unknown one. Servers write the ones that we need first.
void read_status_variables(ByteReader in, Statement& statement) {
  enum Code : uint8_t { kFlags = 0, kSqlMode = 1, kAutoIncrement = 3, kCollations = 4, kCatalog = 6 };
  while (!in.empty()) {
    switch (in.u8("a status variable")) {
      case kFlags:
      case kAutoIncrement: in.skip(4, "a status variable"); break;
      case kSqlMode: statement.sql_mode = in.u64("the sql_mode"); break;
      case kCatalog: in.skip(in.u8("the catalog"), "the catalog"); break;
      case kCollations: statement.charset = charset_of_collation(in.u16("the client's character set")); return;
      default: return;
    }
  }
}

std::string_view inflated_rest(ByteReader& in, Buffer& inflated) {
  inflated.clear();
  inflate_mariadb(in.rest(), inflated);
  return inflated.view();
}

// Each family of row events numbers its types as insert, update, delete.
struct RowsFormat {
  EventType first;
  bool has_extra_data;
  bool compressed;
};

RowsFormat rows_format(EventType type) {
  using enum EventType;
  if (type >= compressed_write_rows) return {compressed_write_rows, true, true};
  if (type >= compressed_write_rows_v1) return {compressed_write_rows_v1, false, true};
  if (type >= write_rows) return {write_rows, true, false};
  return {write_rows_v1, false, false};
}

}  // namespace

std::string xid_text(std::string_view data, size_t transaction_size, int64_t format) {
  Buffer hex;
  json::append_hex(data, hex);
  const size_t split = std::min(2 * transaction_size, hex.size());
  return fmt::format("X'{}',X'{}',{}", hex.view().substr(0, split), hex.view(split), format);
}

void read_mysql_gtid(EventType type, ByteReader body, Group& group) {
  if (type == EventType::tagged_gtid) return read_tagged_gtid(body, group);
  constexpr size_t kLogicalClockSize = 17;
  constexpr size_t kTimeSize = 7;
  constexpr uint64_t kTimeBits = (uint64_t{1} << 55) - 1;  // The top bit says that the original time follows.
  MysqlGtid gtid;
  body.skip(1, "the GTID's flags");
  std::memcpy(gtid.origin.uuid.data(), body.bytes(16, "the GTID's UUID").data(), 16);
  gtid.number = body.u64("the GTID's number");
  if (type == EventType::gtid) group.gtid = std::move(gtid);
  if (body.remaining() >= kLogicalClockSize + kTimeSize) {
    body.skip(kLogicalClockSize, "the logical clock");
    group.commit_time_us = body.little_endian(kTimeSize, "the commit time") & kTimeBits;
  }
}

bool read_mariadb_gtid(const Header& header, ByteReader body, Group& group) {
  constexpr uint8_t kStandalone = 0x01;
  constexpr uint8_t kHasCommitId = 0x02;
  constexpr uint8_t kPreparesXa = 0x40;
  constexpr uint8_t kCompletesXa = 0x80;
  constexpr uint8_t kStartsAlter = 0x02;
  constexpr uint8_t kRollsBackAlter = 0x08;
  const uint64_t sequence = body.u64("the GTID's sequence");
  group.gtid = MariadbGtid{body.u32("the GTID's domain"), header.server_id, sequence};
  const uint8_t flags = body.u8("the GTID's flags");
  if ((flags & kHasCommitId) != 0) body.skip(8, "the commit id");
  if ((flags & kPreparesXa) != 0) group.xid = read_xid(body);
  if ((flags & kCompletesXa) != 0) read_xid(body);
  const uint8_t extra_flags = body.empty() ? 0 : body.u8("the GTID's extra flags");
  group.is_uncommitted_alter = (extra_flags & (kStartsAlter | kRollsBackAlter)) != 0;
  return (flags & kStandalone) != 0;
}

Heartbeat read_heartbeat(const Header& header, ByteReader body, bool mariadb) {
  Heartbeat heartbeat;
  if (header.type == EventType::heartbeat) {
    if (mariadb && header.end_offset == 0) heartbeat.offset = body.u64("the heartbeat's offset");
    heartbeat.file = body.rest();
    return heartbeat;
  }
  enum Field : uint8_t { kEnd, kFile, kOffset };
  while (!body.empty() && body.peek("a heartbeat field") != kEnd) {
    const uint64_t field = body.packed_uint("a heartbeat field");
    const std::string_view value = body.packed_bytes("a heartbeat field");
    if (field == kFile) heartbeat.file = value;
    if (field == kOffset) heartbeat.offset = ByteReader(value).packed_uint("the heartbeat's offset");
  }
  return heartbeat;
}

Statement read_query(EventType type, ByteReader body, Buffer& inflated) {
  Statement statement;
  body.skip(8, "the query's thread and duration");
  const uint8_t database_size = body.u8("the query's database");
  statement.error_code = body.u16("the query's error code");
  const uint16_t variables_size = body.u16("the query's status variables");
  if (type == EventType::execute_load_query) body.skip(13, "the loaded file's details");
  read_status_variables(ByteReader(body.bytes(variables_size, "the query's status variables")), statement);
  statement.database = body.bytes(database_size, "the query's database");
  body.skip(1, "the query's database");
  statement.sql = type == EventType::compressed_query ? inflated_rest(body, inflated) : body.rest();
  return statement;
}

RowsEvent read_rows(EventType type, uint16_t flags, ByteReader body, Buffer& inflated) {
  RowsEvent event{.partial_json = type == EventType::partial_update_rows, .flags = flags};
  if (event.partial_json) type = EventType::update_rows;
  const RowsFormat format = rows_format(type);
  event.kind = static_cast<RowsEvent::Kind>(static_cast<int>(type) - static_cast<int>(format.first));
  if (format.has_extra_data) body.skip(body.u16("the extra row data") - uint64_t{2}, "the extra row data");
  event.column_count = body.packed_uint("the column count");
  const uint64_t bitmap_size = event.column_count / 8 + (event.column_count % 8 != 0);
  if (event.kind != RowsEvent::Kind::insert) event.before_columns = body.bytes(bitmap_size, "the column bitmap");
  if (event.kind != RowsEvent::Kind::remove) event.after_columns = body.bytes(bitmap_size, "the column bitmap");
  event.images = format.compressed ? inflated_rest(body, inflated) : body.rest();
  return event;
}

TableMap read_table_map(ByteReader body, bool mariadb) {
  const auto read_name = [&body](const char* field) {
    const std::string_view name = body.bytes(body.packed_uint(field), field);
    body.skip(1, field);
    return name;
  };
  const std::string_view all = body.unread();
  TableMap map{
      .database = read_name("the database's name"), .table = read_name("the table's name"), .mariadb = mariadb};
  map.definition = body.rest();
  map.key = all.substr(0, all.size() - map.definition.size());
  return map;
}

}  // namespace tailrace::binlog
