// Reads a dump in SQL as a stream. Memory use depends on the largest row, and not on the largest statement.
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
  // The dump drops a table that it has defined and not filled. Many tools write such a stand-in for each view.
  virtual void drop(const TableName& /*name*/) {}
  // The definition that an earlier file of the same dump gave, or null.
  virtual const Table* earlier(const TableName& /*name*/) { return nullptr; }
  // Calls `read` with a file that the dump names in `source` or LOAD DATA. Throws DecodeError if it may not be read.
  virtual void open(const std::string& name, const std::function<void(const Source&)>& read) = 0;
};

// It is set only if the rows are known to hold every change before it.
struct DumpPosition {
  std::string binlog_file;  // Empty if the dump has no coordinates.
  uint64_t binlog_offset = 0;
  std::string gtids;          // MySQL's set or MariaDB's list, without white space. Empty if there is none.
  std::string position_flaw;  // Why a position that the dump records is not given.

  bool is_set() const { return !binlog_file.empty() || !gtids.empty(); }
  bool operator==(const DumpPosition&) const = default;
};

struct Summary : DumpPosition {
  bool has_rows = false;         // Of any table.
  bool mariadb = false;          // The dump came from a MariaDB server.
  bool charset_declared = true;  // If not, some text was read as utf8mb4.
  bool zone_declared = true;     // If not, some TIMESTAMP values were read as UTC.
  bool filtered = false;         // The dump says that it holds only some rows.
  std::string text_flaw;         // Why text may differ from the table's. Empty if it is known to be exact.

  // For a file that defines what other files hold.
  std::string first_charset;  // Of its first SET NAMES.
  std::string first_zone;
};

// A row exceeds the size limit, or the available memory.
class RowTooLarge : public DecodeError {
 public:
  using DecodeError::DecodeError;
};

// One of the files of a folder may have nothing but comments.
enum class Statements { required, optional };

// Tables belong to the last USE, else to `default_database`, else to the database in the `-- Host:` comment.
// Throws DecodeError, with the line, for a dump that is cut or malformed.
Summary read(const Source& source, Handler& handler, const std::string& default_database,
             Statements statements = Statements::required);

}  // namespace tailrace::dump
