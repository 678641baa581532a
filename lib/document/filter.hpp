// The `where` language: a subset of SQL's conditions, evaluated on rows.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/rule.hpp"
#include "lib/document/filter_sql.hpp"
#include "protocol/row.hpp"

namespace tailrace {

class Filter {
 public:
  static constexpr int kMaxDepth = 100;

  // The kind of value that both sides of a comparison are read as.
  enum class Domain : uint8_t { exact, real, bytes, moment, time };

  // A column, or a literal in the spelling of a Cell.
  struct Operand {
    std::optional<size_t> place;
    Type type = Type::text;
    std::string text;  // The column's name, or the literal.
    bool null = false;
    bool hex = false;
  };

  // IN, BETWEEN and IS TRUE are built from these.
  struct Condition {
    enum class Kind : uint8_t { all, any, negation, is_true, is_null, comparison };

    Kind kind = Kind::all;
    std::vector<Condition> parts;
    Operand left;
    Operand right;
    Domain domain = Domain::exact;
    // The outcomes for which a comparison holds.
    bool if_less = false;
    bool if_equal = false;
    bool if_greater = false;
  };

  // Throws SetupError with the line of the origin's `where`.
  Filter(std::string_view where, const Table& table, const Origin& origin);

  // The places of the columns that it reads, in rising order.
  const std::vector<size_t>& columns() const { return columns_; }
  // Warnings for comparisons that no row can meet, such as `= NULL`. They are valid, but seldom intended.
  const std::vector<SetupError>& doubts() const { return doubts_; }
  // True only if SQL's answer is TRUE, and not NULL. Throws BadValue for a cell that is not valid for its type.
  bool matches(Row row) const;
  // An SQL condition that every matching row meets on the server, or "" if there is none. Other rows may meet it too.
  // It can stand beside AND as it is.
  std::string implied_sql(const FilterSql& sql) const;

 private:
  // Whether a literal can be read in the domain.
  static bool readable(const Operand& literal, Domain domain);

  class Parser;

  std::vector<size_t> columns_;
  std::map<size_t, Column> definitions_;  // Of those columns.
  bool is_derived_;
  Condition condition_;
  std::vector<SetupError> doubts_;
};

}  // namespace tailrace
