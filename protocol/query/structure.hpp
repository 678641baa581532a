// What a SELECT reads, and how the rows that it reads are linked to the rows that it gives. Nothing is evaluated.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "protocol/query/tokens.hpp"
#include "protocol/schema.hpp"

namespace tailrace::query {

// Equalities that lead from the *root* to a table. The root is a query's result, or the table of an expression.
using Path = std::vector<Hop>;

// One use of a stored table.
struct Read {
  TableName table;
  std::set<std::string> columns;  // All that the SQL mentions, spelled as in the table.
  // A row can affect a row of the root only if one of these paths joins the two. If there is none, a row may affect
  // any. An empty path means that this use is the root itself.
  std::vector<Path> paths;
  std::string obstacle;  // Why there is no path, as in "no equality links it to the id".

  bool operator==(const Read&) const = default;
};

// A place where a condition on a query's id may be added without changing the rows that meet that condition. The text
// from `begin` to `end` is replaced by `before`, that text, `between`, the condition and `after`.
struct Site {
  size_t begin = 0;
  size_t end = 0;
  std::string before;
  std::string between;
  std::string after;
  // Pairs of a column and the SQL, valid at this place, that must equal it. If `path` is empty, these are id columns of
  // the result, and the SQL has their type and collation. Otherwise they are columns of the last table of `path`.
  std::vector<std::pair<std::string, std::string>> operands;
  Path path;

  bool operator==(const Site&) const = default;
};

struct Structure {
  std::vector<Read> reads;
  std::set<TableName> views;
  // Views whose definition is not shown, and names that could not be resolved. They may read any table.
  std::set<TableName> hidden;
  // The functions that are called, with their schema if one is written. Keywords such as CURRENT_DATE count too.
  std::set<TableName> functions;
  // Each id of a query's result is in one of these stored tables. Each pairs all id columns with its own columns, which
  // spell and sort the values alike. Empty if that is not certain. The first hop of every path is one of them.
  std::vector<Hop> anchors;
  std::vector<Site> sites;  // In the query's own text. Their ranges nest or are apart.

  bool operator==(const Structure&) const = default;
};

// What a name after FROM stands for.
struct Relation {
  std::shared_ptr<const Table> table;  // For a view, it has only the name and the columns.
  bool is_view = false;
  std::string definition;  // The view's SELECT. Empty if the server does not show it.
};

// Gets a name as it is written, with no database if it has none. Returns nothing if there is no such table or view.
using Resolver = std::function<std::optional<Relation>(const TableName&)>;

// Both take any SQL that the server accepts. Text that is not understood, or nested too deeply, gives an unlinked Read
// of all columns for each table that it may name. Only the resolver's exceptions escape.

// `result` has the columns of the query's result, and its id as the primary key.
Structure read_query(std::string_view sql, const Table& result, Dialect dialect, const Resolver& resolve);
// For expressions over one row of `root`, which goes by its own name. They have no anchors or sites.
Structure read_expressions(const std::vector<std::string>& expressions, const Table& root, Dialect dialect,
                           const Resolver& resolve);

}  // namespace tailrace::query
