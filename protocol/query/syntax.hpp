// The structure of a SELECT as it is written. No name in it is resolved.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "protocol/schema.hpp"

namespace tailrace::query::syntax {

struct Query;
struct Join;

// column, table.column, table.* and so on. The star is not among the parts.
struct Name {
  std::vector<std::string> parts;
  bool star = false;
  bool cast_to_text = false;  // PostgreSQL prints a varchar so wherever it is compared.
};

// What rows are grouped or partitioned by. It has neither a name nor an ordinal if it is an expression.
struct Term {
  std::optional<Name> name;
  size_t ordinal = 0;
};

struct Window {
  std::string base;  // The named window that it builds on.
  std::vector<Term> partition;
};

// The conjunct (a, b) IN (SELECT ...).
struct Membership {
  std::vector<std::optional<Name>> columns;
  std::shared_ptr<const Query> query;
};

// What is found in one or more expressions.
struct Expressions {
  std::vector<Name> mentions;  // Any word that may be a column.
  std::set<TableName> functions;
  std::vector<std::shared_ptr<const Query>> subqueries;
  std::vector<Window> windows;
  bool aggregates = false;
  // Only for a condition: the conjuncts that must be true. Their queries are not among `subqueries`.
  std::vector<std::pair<Name, Name>> equalities;
  std::vector<Membership> memberships;
};

// An item after FROM.
struct From {
  enum class Kind : uint8_t { named, derived, function, joined };

  Kind kind = Kind::joined;
  TableName name;
  std::shared_ptr<const Query> query;
  bool lateral = false;
  Expressions call;
  std::vector<Join> joins;  // From the left. The first has no condition.
  std::string alias;
  std::vector<std::string> column_names;
  std::string qualifier;  // The SQL that names it before a column.
};

struct Join {
  enum class Kind : uint8_t { inner, left, right, full };

  Kind kind = Kind::inner;
  From right;
  bool natural = false;
  std::vector<std::string> using_columns;
  Expressions on;
};

struct SelectItem {
  std::optional<Name> column;  // Set if it is a bare column or a star.
  std::string name;            // Empty if it is not certain.
  std::string likely_name;     // The last word, which may be an alias with no AS.
};

// The bytes of the condition after WHERE, or the empty place where a WHERE would go.
struct WherePlace {
  size_t begin = 0;
  size_t end = 0;
};

// One SELECT ... FROM ..., or VALUES.
struct Block {
  std::vector<SelectItem> items;
  From from;
  Expressions where;
  std::optional<WherePlace> where_place;
  Expressions others;  // Those of all other clauses.
  bool distinct = false;
  std::vector<Term> distinct_on;
  std::vector<Term> group_by;
  bool grouping_sets = false;
  std::vector<std::pair<std::string, Window>> named_windows;
};

struct Cte {
  std::string name;
  std::vector<std::string> column_names;
  std::shared_ptr<const Query> query;
};

// A block, a query in brackets, or a set operation.
struct Query {
  std::vector<Cte> ctes;
  bool recursive = false;
  std::optional<Block> block;
  std::vector<Query> operands;
  bool compares_rows = false;  // It has an operator other than UNION ALL.
  Expressions order_and_limit;
  bool limited = false;
};

}  // namespace tailrace::query::syntax
