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
#include "protocol/query/tokens.hpp"
#include "protocol/row.hpp"

namespace tailrace {

// Replaces a key column in paging, if the column's cells do not determine a row's place in the order.
struct SortKey {
  std::string order;      // For ORDER BY.
  std::string selection;  // The expression whose value a cursor keeps.
  // Returns SQL for the rows that are '<', '=' or '>' a value of `selection`, or nothing if no row can have that value.
  std::function<std::optional<std::string>(char relation, std::string_view selected)> compare;
};

// The two sides of an equality in SQL.
struct Equality {
  std::string operand;
  std::string constant;
};

// Of a view or a function.
struct Definition {
  TableName name;
  std::string text;
  std::string version;  // Changes with each redefinition, where the server keeps such a mark.
};

// Where a server's SQL differs in its clauses. The defaults are those of MySQL and PostgreSQL.
struct Syntax {
  enum class RowLimit : uint8_t { limit, fetch, top };

  RowLimit row_limit = RowLimit::limit;
  bool has_tuples = true;          // As in (a, b) IN ((1, 2)) and (a, b) = (c, d).
  size_t longest_list = SIZE_MAX;  // Of the values after IN, and of the terms that OR joins.
  bool has_strict_order = false;   // ORDER BY cannot name a column twice, or end a subquery.
  // tailrace knows how the server reads a query and compares values, so it may move conditions to save work.
  bool is_well_known = true;
  std::string_view clock = "SELECT LOCALTIMESTAMP";  // It gives the time in UTC. Empty if the server cannot be asked.
};

// Who is logged in, and to which server.
struct Account {
  std::string user;
  std::string version;
};

// One session with the source, and its dialect of SQL: all that the table reader needs. Only one thread at a time may
// use it. A call throws Outage if the server is down, and SetupError if it refuses. After either, open a new session.
class Database {
 public:
  virtual ~Database() = default;

  // Differs between any two servers, also between a primary and its replica. It may change with a restart.
  virtual std::string identity() = 0;
  virtual Account account();

  // Every table that the user can see, except the server's system tables.
  virtual std::vector<TableName> list_tables() = 0;
  // The table as it is now, or nothing if there is none.
  virtual std::optional<Table> describe(const TableName& name) = 0;
  // Returns the columns of a user's SELECT, typed like those of a table, without reading a row. Throws SetupError with
  // the server's message if anything is wrong with the query, including a missing table or column.
  virtual std::vector<Column> describe_query(const std::string& sql) = 0;
  virtual uint64_t estimate_rows(const TableName& name) = 0;
  // Whether the server keeps the keys of a described table unique.
  virtual bool enforces_keys(const TableName& /*name*/) const { return true; }

  // The SELECT of a view, which is empty if the server does not show it. Returns nothing if there is no such view.
  virtual std::optional<Definition> describe_view(const TableName& /*name*/) { return std::nullopt; }
  // Returns nothing unless users have defined a function of this name. Its `text` may be empty.
  virtual std::optional<Definition> describe_function(const TableName& /*name*/) { return std::nullopt; }

  // Announces that the statements from now on hold a user's SQL, in which names with no database are in `scope`, or in
  // the session's own if that is empty. Passing nothing announces that they hold none.
  virtual void set_scope(const std::optional<std::string>& /*scope*/) {}
  // The table or view that a name stands for in the present scope, spelled as the server lists it.
  virtual TableName locate(const TableName& written) { return written; }

  // Waits until queries see every commit that a feed may have received so far.
  virtual void await_commits() = 0;
  // Throws RowError for a user's SQL that fails on some rows.
  virtual void select(const std::string& sql, const std::function<void(Row)>& on_row) = 0;
  virtual void set_timeout(std::chrono::milliseconds longest_silence) = 0;

  virtual query::Dialect dialect() const = 0;
  virtual Syntax syntax() const { return {}; }
  // Whether the server uses an index for (a, b) > (1, 2).
  virtual bool compares_rows() const { return false; }
  virtual std::string quote(std::string_view name) const = 0;
  // The SQL that names the table after FROM.
  virtual std::string relation(const TableName& name) const = 0;
  // The expression to select so that the column `reference` is returned in the spelling of a Cell.
  virtual std::string selection(const Column& column, const std::string& reference) const = 0;
  // Returns an SQL constant for the column's value that is spelled `text`. No text can break out of the constant.
  // Returns nothing if no value of the column has that spelling.
  virtual std::optional<std::string> literal(const Column& column, std::string_view text) const = 0;
  // Several values may have the same spelling, as when a character set converts several codes to "?", and literal()
  // then matches only one. In that case this returns a comparison that matches them all, but cannot use an index.
  virtual std::optional<Equality> same_spelling(const Column& /*column*/, const std::string& /*reference*/,
                                                std::string_view /*text*/) const {
    return std::nullopt;
  }
  // Whether literal() and same_spelling() are sure to find a row that has this cell. If not, the reader tries them.
  virtual bool is_sure_to_find(const Column& /*column*/, std::string_view /*text*/) const { return true; }
  // Returns nothing if the column itself can be used, because ORDER BY agrees with comparisons to literal().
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

using Connector = std::function<std::unique_ptr<Database>(const std::stop_token& stop)>;

// A user's SQL failed on the values that it met, as by a division by zero. The session can still be used.
class RowError : public SetupError {
 public:
  using SetupError::SetupError;
};

// A table is gone, or no longer fits its rule.
class Unreadable : public SetupError {
 public:
  using SetupError::SetupError;
};

}  // namespace tailrace
