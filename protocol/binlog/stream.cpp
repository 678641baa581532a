#include "protocol/binlog/stream.hpp"

#include <fmt/core.h>
#include <libdeflate.h>

#include <algorithm>
#include <array>

#include "protocol/binlog/layout.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {
namespace {

constexpr size_t kChecksumSize = 4;
constexpr size_t kTableIdSize = 6;
constexpr size_t kMostTablesInStatement = 10'000;

bool checksum_holds(const Header& header, std::string_view event) {
  if (event.size() < Header::kSize + kChecksumSize) return false;
  std::string_view covered = event.substr(0, event.size() - kChecksumSize);
  const uint32_t expected = ByteReader(event.substr(covered.size())).u32("the checksum");
  uint32_t crc = 0;
  if (header.type == EventType::format_description) {
    // The server clears the in-use flag when it closes the file, so the checksum is computed without it.
    std::array<char, Header::kSize> start{};
    covered.remove_prefix(covered.copy(start.data(), start.size()));
    start[Header::kSize - sizeof header.flags] &= ~static_cast<char>(Header::kFileInUse);
    crc = libdeflate_crc32(crc, start.data(), start.size());
  }
  return libdeflate_crc32(crc, covered.data(), covered.size()) == expected;
}

// What follows the keywords, if the SQL starts with them. Servers write transaction control in this one spelling.
std::optional<std::string_view> after(std::string_view keywords, std::string_view sql) {
  return sql.starts_with(keywords) ? std::optional(sql.substr(keywords.size())) : std::nullopt;
}

std::string savepoint_name(std::string_view text) {
  if (text.size() < 2 || (text.front() != '`' && text.front() != '"')) return lower_case(text);
  std::string name;
  for (size_t at = 1; at + 1 < text.size(); at += text[at] == text.front() ? 2 : 1) name += text[at];
  return lower_case(name);
}

}  // namespace

void Decoder::feed(std::string_view event) try {
  event_start_ = position_.offset;
  ByteReader in(event);
  const Header header = Header::read(in);
  const ByteReader body = checked_body(header, event);
  const bool was_in_group = in_group();
  switch (header.type) {
    case EventType::rotate: on_rotate(body); break;
    case EventType::format_description: on_format_description(header, body); break;
    case EventType::heartbeat:
    case EventType::heartbeat_v2: on_heartbeat(header, body); break;
    case EventType::gtid:
    case EventType::anonymous_gtid:
    case EventType::tagged_gtid:
    case EventType::mariadb_gtid: return on_gtid(header, body);
    case EventType::transaction_payload: advance(header); return on_payload(body);
    default: advance(header); dispatch(header, body);
  }
  if (!was_in_group && !in_group()) handler_.idle();
} catch (const DecodeError& error) {
  throw DecodeError(fmt::format("the binlog event at {}:{}: {}", position_.file, event_start_, error.what()));
}

ByteReader Decoder::checked_body(const Header& header, std::string_view event) {
  if (header.size != event.size()) {
    throw DecodeError(fmt::format("it has {} bytes, but its header says {}", event.size(), header.size));
  }
  if (header.type == EventType::format_description) {
    const uint8_t algorithm = event[event.size() - kChecksumSize - 1];
    if (algorithm > 1) throw DecodeError(fmt::format("checksum algorithm {} is not known", algorithm));
    checksum_ = algorithm == 1 ? Checksum::crc32 : Checksum::none;
  }
  // The ROTATE that opens a dump has a checksum or not, as the client asked.
  if (checksum_ != Checksum::none && checksum_holds(header, event)) {
    event.remove_suffix(kChecksumSize);
  } else if (checksum_ == Checksum::crc32) {
    throw DecodeError("its checksum is wrong, so it was damaged on disk or on the way");
  }
  return ByteReader(event.substr(Header::kSize));
}

void Decoder::advance(const Header& header) {
  if (header.end_offset != 0) {
    move_to(header.end_offset);
    event_start_ = position_.offset - std::min<uint64_t>(header.size, position_.offset);
  } else if (in_group()) {
    // MariaDB 11.4 gives no offsets inside a transaction. Outside one, an event with no offset is from elsewhere.
    position_.offset += header.size;
  }
}

// An event has only the low 32 bits of its offset. If they lead back by over 2 GiB, they have wrapped around.
void Decoder::move_to(uint32_t low_bits) {
  constexpr uint64_t kWrap = uint64_t{1} << 32;
  uint64_t offset = position_.offset / kWrap * kWrap + low_bits;
  if (offset + kWrap / 2 < position_.offset) offset += kWrap;
  position_.offset = offset;
}

// The events that may also come inside a TRANSACTION_PAYLOAD.
void Decoder::dispatch(const Header& header, ByteReader body) {
  using enum EventType;
  switch (header.type) {
    case table_map: return on_table_map(body);
    case write_rows:
    case update_rows:
    case delete_rows:
    case partial_update_rows:
    case write_rows_v1:
    case update_rows_v1:
    case delete_rows_v1:
    case compressed_write_rows:
    case compressed_update_rows:
    case compressed_delete_rows:
    case compressed_write_rows_v1:
    case compressed_update_rows_v1:
    case compressed_delete_rows_v1: return on_rows(header, body);
    case query:
    case compressed_query:
    case execute_load_query: return on_query(header, body);
    case xid: require_group("a commit"); return end(Outcome::committed);
    case xa_prepare:
      require_group("XA PREPARE");
      return end(body.u8("the one-phase flag") != 0 ? Outcome::committed : Outcome::prepared);
    case previous_gtids:
    case gtid_list:
    case stop:
    case intvar:
    case rand:
    case user_var:
    case begin_load_query:
    case append_block:
    case delete_file:
    case ignorable:
    case rows_query:
    case annotate_rows:
    case transaction_context:
    case view_change:
    case binlog_checkpoint:
    case start_encryption: return;
    default: return on_unknown(header);
  }
}

void Decoder::on_rotate(ByteReader body) {
  const uint64_t offset = body.u64("the next file's offset");
  position_ = {std::string(body.rest()), offset};
  end_cut_off_group();
}

void Decoder::on_heartbeat(const Header& header, ByteReader body) {
  const Heartbeat heartbeat = read_heartbeat(header, body, mariadb_);
  handler_.heartbeat();
  if (heartbeat.file != position_.file || in_group()) return;
  if (heartbeat.offset) {
    position_.offset = *heartbeat.offset;
  } else {
    advance(header);
  }
}

void Decoder::on_format_description(const Header& header, ByteReader body) {
  constexpr size_t kVersionSize = 50;
  end_cut_off_group();
  const uint16_t format = body.u16("the binlog's version");
  if (format != 4) throw DecodeError(fmt::format("the binlog has version {}, and only 4 is known", format));
  mariadb_ = body.bytes(kVersionSize, "the server's version").find("MariaDB") != std::string_view::npos;
  if (header.end_offset != 0) position_.offset = header.end_offset;
  handler_.file_started(position_, header.timestamp, header.server_id);
}

void Decoder::on_gtid(const Header& header, ByteReader body) {
  end_cut_off_group();
  advance(header);
  announce(header);
  if (header.type == EventType::mariadb_gtid) {
    begin(read_mariadb_gtid(header, body, group_) ? State::standalone : State::transaction);
  } else {
    read_mysql_gtid(header.type, body, group_);
  }
}

void Decoder::on_query(const Header& header, ByteReader body) {
  const Statement statement = read_query(header.type, body, inflated_);
  const std::string_view sql = statement.sql;
  if (const auto xid = after("XA START ", sql); xid || sql == "BEGIN") {
    if (state_ == State::transaction || state_ == State::standalone) end_cut_off_group();
    if (state_ == State::between) announce(header);
    if (xid) group_.xid = *xid;
    begin(State::transaction);
  } else if (sql == "COMMIT" || sql == "ROLLBACK") {
    require_group("a transaction's end");
    end(sql == "COMMIT" ? Outcome::committed : Outcome::rolled_back);
  } else if (const auto set = after("SAVEPOINT ", sql)) {
    require_group("a savepoint");
    handler_.savepoint(savepoint_name(*set));
  } else if (const auto restored = after("ROLLBACK TO ", sql)) {
    require_group("a rollback");
    handler_.rollback_to(savepoint_name(*restored));
  } else if (sql.starts_with("XA END ")) {
    require_group("XA END");
  } else {
    on_statement(header, statement);
  }
}

void Decoder::on_statement(const Header& header, Statement statement) {
  if (state_ == State::between) announce(header);
  if (state_ == State::announced) begin(State::standalone);
  statement.in_transaction = state_ == State::transaction;
  statement.session_specific = (header.flags & Header::kThreadSpecific) != 0;
  const auto committed = after("XA COMMIT ", statement.sql);
  const auto rolled_back = after("XA ROLLBACK ", statement.sql);
  if (!committed && !rolled_back) {
    if (!group_.is_uncommitted_alter) handler_.statement(statement);
  } else if (statement.in_transaction) {
    return end(committed ? Outcome::committed : Outcome::rolled_back);  // The XA transaction was never prepared.
  } else {
    handler_.xa_outcome(committed ? *committed : rolled_back.value_or(""), committed.has_value());
  }
  if (state_ == State::standalone) end(Outcome::committed);
}

void Decoder::on_table_map(ByteReader body) {
  require_group("a table map");
  const uint64_t id = body.little_endian(kTableIdSize, "the table id");
  body.skip(2, "the table map's flags");
  void* handle = handler_.table_map(read_table_map(body, mariadb_));
  if (const auto known = std::ranges::find(tables_, id, &MappedTable::id); known != tables_.end()) {
    known->handle = handle;
  } else if (tables_.size() < kMostTablesInStatement) {
    tables_.push_back({id, handle});
  } else {
    throw DecodeError(fmt::format("one statement changes more than {} tables", kMostTablesInStatement));
  }
}

void Decoder::on_rows(const Header& header, ByteReader body) {
  require_group("rows");
  const uint64_t id = body.little_endian(kTableIdSize, "the table id");
  const uint16_t flags = body.u16("the row event's flags");
  const auto table = std::ranges::find(tables_, id, &MappedTable::id);
  if (table == tables_.end()) {
    // An event with no rows and no table may close a statement.
    if (!read_rows(header.type, flags, body, inflated_).images.empty()) {
      throw DecodeError(
          "it holds rows with no table map before them, so the position is not at the start of a transaction");
    }
  } else if (table->handle != nullptr) {
    handler_.rows(table->handle, read_rows(header.type, flags, body, inflated_));
  }
  if ((flags & RowsEvent::kEndsStatement) != 0) tables_.clear();
}

void Decoder::on_payload(ByteReader body) {
  payload_.open(body);
  while (const auto event = payload_.next()) {
    ByteReader in(*event);
    const Header header = Header::read(in);
    dispatch(header, in);
  }
}

void Decoder::on_unknown(const Header& header) {
  if (header.type != EventType::incident && (header.flags & Header::kIgnorable) != 0) return;
  if (state_ == State::announced) begin(State::standalone);
  handler_.unknown(static_cast<uint8_t>(header.type));
  if (state_ == State::standalone) end(Outcome::committed);
}

// The group is reset field by field, so that its strings keep their memory.
void Decoder::announce(const Header& header) {
  state_ = State::announced;
  group_.gtid.reset();
  group_.timestamp = header.timestamp;
  group_.commit_time_us.reset();
  group_.start.file = position_.file;
  group_.start.offset = event_start_;
  group_.xid.clear();
  group_.is_uncommitted_alter = false;
  group_.cut_off = false;
}

void Decoder::begin(State state) {
  state_ = state;
  handler_.begin(group_);
}

void Decoder::require_group(const char* event) {
  if (state_ == State::between) {
    throw DecodeError(
        fmt::format("it holds {} with no BEGIN before, so the position is not at the start of a transaction", event));
  }
  if (state_ == State::announced) begin(State::transaction);
}

void Decoder::end(Outcome outcome) {
  state_ = State::between;
  tables_.clear();
  inflated_.clear();
  handler_.end(outcome);
}

void Decoder::end_cut_off_group() {
  if (state_ == State::between) return;
  if (state_ == State::announced) begin(State::transaction);
  group_.cut_off = true;
  end(Outcome::rolled_back);
}

}  // namespace tailrace::binlog
