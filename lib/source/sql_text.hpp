#pragma once

#include <functional>
#include <optional>
#include <set>

#include <map>
#include "protocol/query/tokens.hpp"
#include "protocol/schema.hpp"

namespace tailrace {

// The parameter of a polled query.
inline const std::string kLastValue = "sql_last_value";

// A piece of a user's SQL. Its placeholders are replaced only outside strings and comments, by the server's own rules.
class SqlText {
 public:
  SqlText(std::string_view sql, query::Dialect dialect);

  // Whether it stays one unit when it is put in parentheses: it closes what it opens, and has no second statement.
  bool is_enclosed() const { return is_enclosed_; }
  // Whether a LIMIT, FETCH, TOP or ROWNUM cuts the whole result short.
  bool is_limited() const { return is_limited_; }
  // The names of the parameters, without their colons.
  std::set<std::string> parameters() const;

  // Fills in {table} and {database}. `quote` writes a name as SQL.
  SqlText for_table(const TableName& table, const std::function<std::string(std::string_view)>& quote) const;
  // Turns each `x > :sql_last_value` into `x IS NOT NULL`, because no constant is below every value.
  SqlText without_lower_bounds() const;
  // Drops the ORDER BY of the whole result, unless it decides which rows there are.
  SqlText without_order() const;
  // Returns the SQL with these values for its parameters. Any other :name stays, as in PostgreSQL's list[1:n].
  std::string with(const std::map<std::string, std::string>& values = {}) const;

 private:
  struct Piece {
    query::Token::Kind kind;
    std::string text;
  };

  std::optional<size_t> operator_of_lower_bound(size_t parameter) const;

  query::Dialect dialect_;
  std::vector<Piece> pieces_;
  bool is_enclosed_ = true;
  bool is_limited_ = false;
};

}  // namespace tailrace
