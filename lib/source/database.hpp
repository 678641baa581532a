#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/config.hpp"
#include "protocol/row.hpp"

namespace tailrace {

// What pages go by in place of a column whose cells do not tell a row's place in the order.
struct SortKey {
  std::string order;      // For ORDER BY.
  std::string selection;  // What a cursor keeps of a row.
  // True of the rows that are '<', '=' or '>' a selected value. Nothing if no row can give that value.
  std::function<std::optional<std::string>(char relation, std::string_view selected)> compare;
};

// The two sides of an equality in SQL.
struct Equality {
  std::string operand;
  std::string constant;
};

// One session with the source, and its dialect of SQL: all that the table reader needs. One thread at a time.
// A call throws Outage where the server is away, and SetupError where it refuses; then open a new session.
class Database {
 public:
  virtual ~Database() = default;

  // Differs between any two servers, also between a primary and its replica. It may change with a restart.
  virtual std::string identity() = 0;

  // Every table that the user can see, but for the server's own.
  virtual std::vector<TableName> list_tables() = 0;
  // The table as it is now, or nothing if there is none.
  virtual std::optional<Table> describe(const TableName& name) = 0;
  // The columns that a user's SELECT gives, typed as a table's would be. It reads no row. Throws SetupError with the
  // server's message for whatever is wrong with the query, a missing table or column too.
  virtual std::vector<Column> describe_query(const std::string& sql) = 0;
  virtual uint64_t estimate_rows(const TableName& name) = 0;
  // Whether the server keeps two rows of a described table from having one key. Nothing does so for a view or a query.
  virtual bool enforces_keys(const TableName& /*name*/) const { return true; }

  // Waits until queries see every commit that a feed may have heard of by now.
  virtual void await_commits() = 0;
  virtual void select(const std::string& sql, const std::function<void(Row)>& on_row) = 0;
  virtual void set_timeout(std::chrono::milliseconds longest_silence) = 0;

  // Whether the server uses an index for (a, b) > (1, 2).
  virtual bool compares_rows() const { return false; }
  virtual std::string quote(std::string_view name) const = 0;
  // What stands for the table after FROM.
  virtual std::string relation(const TableName& name) const = 0;
  // What to select so that the column `reference` comes spelled as a Cell.
  virtual std::string selection(const Column& column, const std::string& reference) const = 0;
  // A constant that equals the column's value of this spelling, and that no text can break out of. Nothing if no value
  // of the column is spelled so.
  virtual std::optional<std::string> literal(const Column& column, std::string_view text) const = 0;
  // Where several values share the spelling and literal() is only one of them: what finds them all, with no index.
  virtual std::optional<Equality> same_spelling(const Column& /*column*/, const std::string& /*reference*/,
                                                std::string_view /*text*/) const {
    return std::nullopt;
  }
  // Nothing where ORDER BY on the column agrees with how it compares to literal().
  virtual std::optional<SortKey> sort_key(const Column& /*column*/, const std::string& /*reference*/,
                                          bool /*is_prefix*/) const {
    return std::nullopt;
  }
  // The collation under which the server compares two text columns of the tables in `from`.
  virtual std::string common_collation(const std::string& /*from*/, const std::string& /*one*/,
                                       const std::string& /*other*/) {
    return {};
  }
};

// Throws Outage unless the two identities are equal. Another server may lack changes that the feed has delivered.
void require_same_server(std::string_view followed, std::string_view reached);

// Opens a session that can also serve the queries of these rules, which must outlast it.
using Connector = std::function<std::unique_ptr<Database>(std::vector<const Rule*> rules, const std::stop_token& stop)>;

// A table is gone, or no longer fits its rule.
class Unreadable : public SetupError {
 public:
  using SetupError::SetupError;
};

}  // namespace tailrace
