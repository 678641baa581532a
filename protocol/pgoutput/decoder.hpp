// PostgreSQL's streaming replication, with version 1 of the messages of its output plugin pgoutput. That version sends
// only committed transactions, whole and in the order of their commits.
#pragma once

#include <chrono>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "protocol/byte_reader.hpp"
#include "protocol/row.hpp"

namespace tailrace::pgoutput {

// A place in the write-ahead log.
using Lsn = uint64_t;

// Both use the server's form, such as 16/B374D848. The first throws DecodeError.
Lsn parse_lsn(std::string_view text);
std::string lsn_text(Lsn lsn);

// Tells the server what has arrived, and what it may forget. A `confirmed` of zero lets it forget nothing.
std::string status_update(Lsn received, Lsn confirmed, bool wants_reply, std::chrono::system_clock::time_point now);

struct Attribute {
  std::string name;
  uint32_t type = 0;
  int32_t modifier = 0;
  bool is_identity = false;  // It is part of the replica identity.
};

// A table or a partition, as it was when the rows that follow were written.
struct Relation {
  uint32_t oid = 0;
  std::vector<Attribute> attributes;
};

struct Keepalive {
  Lsn sent = 0;  // The server has sent every commit before this place.
};

struct Begin {
  Lsn commit = 0;
  std::chrono::microseconds committed_at{};  // Since 1970, by the server's clock.
  uint32_t xid = 0;
};

struct Commit {
  Lsn end = 0;
};

// The relation with this oid is new to the stream, or may have other attributes now.
struct Described {
  uint32_t oid = 0;
};

// A row has a cell for each attribute, with the text that the server prints for it. A cell of `before` is unknown if it
// was not logged. A cell of `after` is unknown if its value is stored out of line, and the update left it alone.
struct Change {
  enum class Kind : uint8_t { insert, update, erase };

  Kind kind = Kind::insert;
  const Relation* relation = nullptr;
  Row before;
  Row after;
};

struct Truncate {
  std::vector<uint32_t> oids;
};

// A message about a type or an origin.
struct Ignored {};

using Message = std::variant<Keepalive, Begin, Commit, Described, Change, Truncate, Ignored>;

class Decoder {
 public:
  // Takes the content of one CopyData message. The result lasts as long as those bytes, and until the next call.
  // Throws DecodeError.
  Message decode(std::string_view bytes);

  bool is_in_transaction() const { return is_in_transaction_; }

 private:
  Message read_message(ByteReader& in);
  Begin read_begin(ByteReader& in);
  Commit read_commit(ByteReader& in);
  Described read_relation(ByteReader& in);
  Change read_change(Change::Kind kind, ByteReader& in);
  void expect_transaction(bool expected, const char* message) const;

  std::map<uint32_t, Relation> relations_;
  std::vector<Cell> before_;
  std::vector<Cell> after_;
  bool is_in_transaction_ = false;
};

}  // namespace tailrace::pgoutput
