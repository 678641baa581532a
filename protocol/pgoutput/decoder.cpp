#include "protocol/pgoutput/decoder.hpp"

#include <fmt/core.h>

#include <charconv>

namespace tailrace::pgoutput {
namespace {

// The server counts microseconds from the year 2000.
constexpr uint64_t kEpochMicroseconds = 946'684'800'000'000;

uint32_t read_u32(ByteReader& in, const char* field) { return static_cast<uint32_t>(in.big_endian(4, field)); }

[[noreturn]] void reject_tag(const char* field, uint8_t tag) {
  throw DecodeError{fmt::format("unknown {} {:#04x}", field, tag)};
}

void read_row(ByteReader& in, const Relation& relation, std::vector<Cell>& cells) {
  if (const auto count = in.big_endian(2, "column count"); count != relation.attributes.size()) {
    throw DecodeError{fmt::format("a row of the relation {} has {} columns instead of {}", relation.oid, count,
                                  relation.attributes.size())};
  }
  cells.resize(relation.attributes.size());
  for (Cell& cell : cells) {
    switch (const uint8_t kind = in.u8("kind of value")) {
      case 't': cell = Cell::of(in.bytes(read_u32(in, "length of value"), "value")); break;
      case 'n': cell = Cell::null(); break;
      case 'u': cell = {}; break;
      default: reject_tag("kind of value", kind);
    }
  }
}

Truncate read_truncate(ByteReader& in) {
  const uint64_t count = read_u32(in, "relation count");
  in.skip(1, "options");
  Truncate truncate;
  for (ByteReader oids{in.bytes(4 * count, "relations")}; !oids.empty();)
    truncate.oids.push_back(read_u32(oids, "relation"));
  return truncate;
}

}  // namespace

Lsn parse_lsn(std::string_view text) {
  const auto half = [&](std::string_view digits) {
    uint32_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
    if (error != std::errc{} || end != digits.data() + digits.size())
      throw DecodeError{fmt::format("\"{}\" is no place in the write-ahead log", text)};
    return Lsn{value};
  };
  const size_t slash = text.find('/');
  return half(text.substr(0, slash)) << 32 | half(slash == text.npos ? "" : text.substr(slash + 1));
}

std::string lsn_text(Lsn lsn) { return fmt::format("{:X}/{:X}", lsn >> 32, lsn & UINT32_MAX); }

std::string status_update(Lsn received, Lsn confirmed, bool wants_reply, std::chrono::system_clock::time_point now) {
  const uint64_t time = duration_cast<std::chrono::microseconds>(now.time_since_epoch()).count() - kEpochMicroseconds;
  std::string bytes = "r";
  for (const uint64_t field : {received, confirmed, confirmed, time}) {
    for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(field >> shift);
  }
  return bytes + static_cast<char>(wants_reply);
}

Message Decoder::decode(std::string_view bytes) {
  ByteReader in{bytes};
  const uint8_t tag = in.u8("kind of frame");
  if (tag == 'k') {
    const Keepalive keepalive{in.big_endian(8, "end of the log")};
    in.skip(9, "time and request");
    return keepalive;
  }
  if (tag != 'w') reject_tag("kind of frame", tag);
  in.skip(24, "places and time");
  Message message = read_message(in);
  if (!in.empty()) throw DecodeError{fmt::format("{} bytes follow a message", in.remaining())};
  return message;
}

Message Decoder::read_message(ByteReader& in) {
  switch (const uint8_t tag = in.u8("kind of message")) {
    case 'B': return read_begin(in);
    case 'C': return read_commit(in);
    case 'R': return read_relation(in);
    case 'I': return read_change(Change::Kind::insert, in);
    case 'U': return read_change(Change::Kind::update, in);
    case 'D': return read_change(Change::Kind::erase, in);
    case 'T': expect_transaction(true, "a TRUNCATE"); return read_truncate(in);
    case 'O':
    case 'Y': in.rest(); return Ignored{};
    default: reject_tag("kind of message", tag);
  }
}

void Decoder::expect_transaction(bool expected, const char* message) const {
  if (is_in_transaction_ != expected)
    throw DecodeError{fmt::format("{} comes {} a transaction", message, expected ? "outside" : "inside")};
}

Begin Decoder::read_begin(ByteReader& in) {
  expect_transaction(false, "a BEGIN");
  is_in_transaction_ = true;
  return {in.big_endian(8, "place of the commit"),
          std::chrono::microseconds{static_cast<int64_t>(in.big_endian(8, "time") + kEpochMicroseconds)},
          read_u32(in, "transaction id")};
}

Commit Decoder::read_commit(ByteReader& in) {
  expect_transaction(true, "a COMMIT");
  is_in_transaction_ = false;
  in.skip(9, "flags and place of the commit");
  const Commit commit{in.big_endian(8, "end of the commit")};
  in.skip(8, "time");
  return commit;
}

Described Decoder::read_relation(ByteReader& in) {
  Relation relation{read_u32(in, "relation")};
  in.until_nul("schema");
  in.until_nul("table");
  in.skip(1, "replica identity");
  for (auto left = in.big_endian(2, "column count"); left > 0; --left) {
    Attribute& attribute = relation.attributes.emplace_back();
    attribute.is_identity = (in.u8("column flags") & 1) != 0;
    attribute.name = in.until_nul("column name");
    attribute.type = read_u32(in, "type");
    attribute.modifier = static_cast<int32_t>(read_u32(in, "type modifier"));
  }
  const uint32_t oid = relation.oid;
  relations_[oid] = std::move(relation);
  return {oid};
}

Change Decoder::read_change(Change::Kind kind, ByteReader& in) {
  expect_transaction(true, "a row");
  const uint32_t oid = read_u32(in, "relation");
  const auto found = relations_.find(oid);
  if (found == relations_.end()) throw DecodeError{fmt::format("a row comes before its relation {}", oid)};
  const Relation& relation = found->second;
  before_.clear();
  after_.clear();

  const uint8_t first = in.peek("kind of row");
  const bool has_old = kind != Change::Kind::insert && (first == 'K' || first == 'O');
  if (has_old) {
    in.skip(1, "kind of row");
    read_row(in, relation, before_);
  } else if (kind == Change::Kind::erase) {
    reject_tag("kind of row", first);
  }
  if (kind != Change::Kind::erase) {
    if (const uint8_t tag = in.u8("kind of row"); tag != 'N') reject_tag("kind of row", tag);
    read_row(in, relation, after_);
  }
  // An update has no old row if the identity stays the same. An old key has NULL in place of the other columns.
  if (kind == Change::Kind::update && !has_old) before_ = after_;
  for (size_t at = 0; at < before_.size(); ++at) {
    if (first != 'O' && !relation.attributes[at].is_identity) before_[at] = {};
    if (kind == Change::Kind::update && !after_[at].known()) after_[at] = before_[at];
  }
  return {kind, &relation, before_, after_};
}

}  // namespace tailrace::pgoutput
