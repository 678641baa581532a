// The contents of a binlog's events. Views point into the event, and are valid only during the call that gets them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/binlog/gtid.hpp"
#include "protocol/binlog/position.hpp"

namespace tailrace::binlog {

// A transaction, or a statement such as DDL that commits by itself.
struct Group {
  std::optional<Gtid> gtid;
  uint32_t timestamp = 0;  // In seconds, from the header of its first event.
  std::optional<uint64_t> commit_time_us;
  Position start;
  std::string xid;  // Of an XA transaction, as X'67',X'62',7.
  // With binlog_alter_two_phase, MariaDB logs an ALTER when it starts, and again when it commits or rolls back.
  bool is_uncommitted_alter = false;
  // Set for Handler::end if a crash left the group with no end. The server may reuse its GTID.
  bool cut_off = false;
};

enum class Outcome : uint8_t { committed, rolled_back, prepared };

// Says which table the row events of one statement change, and how its columns are stored.
struct TableMap {
  std::string_view database;
  std::string_view table;
  std::string_view key;         // Both names as one run of bytes, to look the table up by.
  std::string_view definition;  // The columns, unparsed. Equal bytes mean that rows are laid out alike.
  bool mariadb = false;
};

struct RowsEvent {
  enum class Kind : uint8_t { insert, update, remove };

  static constexpr uint16_t kEndsStatement = 0x01;
  static constexpr uint16_t kNoForeignKeyChecks = 0x02;
  static constexpr uint16_t kCascadesLogged = 0x10;  // MySQL 9.6 and later.

  Kind kind = Kind::insert;
  bool partial_json = false;
  uint16_t flags = 0;
  uint64_t column_count = 0;
  // A bit for each column that the images hold. It is empty if there is no such image.
  std::string_view before_columns;
  std::string_view after_columns;
  std::string_view images;  // Never compressed.
};

struct Statement {
  std::string_view database;  // The default one; may be empty.
  std::string_view sql;       // As the client sent it, in `charset`.
  std::string_view charset;   // Empty if it is not known.
  uint64_t sql_mode = 0;
  uint16_t error_code = 0;
  bool in_transaction = false;
  // The server has flagged the statement as bound to its session, for example because it names a temporary table.
  bool session_specific = false;
};

}  // namespace tailrace::binlog
