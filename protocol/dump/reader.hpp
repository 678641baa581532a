// Reads the files of mysqldump and mariadb-dump as a stream. Memory use depends on the largest row, and not on the
// largest statement.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "protocol/decode_error.hpp"
#include "protocol/row.hpp"
#include "protocol/schema.hpp"

namespace tailrace::dump {

// Reads into the front of the span, and returns the number of bytes. It returns 0 at the end.
using Source = std::function<size_t(std::span<char>)>;

class Handler {
 public:
  virtual ~Handler() = default;

  // Called first. Nothing of an unwanted table is parsed, so it may have any definition or none.
  virtual bool wants(const TableName& name) = 0;
  // Gives the definition of a wanted table before its rows, and again if the dump alters the table. Return false to
  // skip the rows. The reference is valid until read() returns.
  virtual bool table(const Table& table) = 0;
  // Columns that the statement leaves out are unknown.
  virtual void row(const Table& table, Row row) = 0;
};

struct Summary {
  // The position. It is set only if the rows are known to hold every change before it.
  std::string binlog_file;  // Empty if the dump has no coordinates.
  uint64_t binlog_offset = 0;
  std::string gtids;             // MySQL's set or MariaDB's list, without white space. Empty if there is none.
  std::string position_flaw;     // Why a position that the dump records is not given.
  bool mariadb = false;          // The dump came from a MariaDB server.
  bool charset_declared = true;  // If not, some text was read as utf8mb4.
  bool zone_declared = true;     // If not, some TIMESTAMP values were read as UTC.
  bool filtered = false;         // The dump says that it holds only some rows.
  std::string text_flaw;         // Why text may differ from the table's. Empty if it is known to be exact.
};

// A row exceeds the size limit, or the available memory.
class RowTooLarge : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

// Tables belong to the last USE, else to `default_database`, else to the database in the `-- Host:` comment.
// Throws DecodeError, with the line, for a dump that is cut or malformed.
Summary read(const Source& source, Handler& handler, const std::string& default_database);

}  // namespace tailrace::dump
