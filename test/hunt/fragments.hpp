// Random joins, derived tables and subqueries, along the references between the tables.
//
// A query must have one right result, although the server may pick either 'a' or 'A' for a group. So values are sums of
// digests, and whatever takes rows together does so by their digests too.
#pragma once

#include <optional>
#include <string>

#include "test/hunt/schema.hpp"

namespace tailrace::test::hunt {

// A table and what is joined to it. Each entry of a list can be left out, with all others that name its alias.
struct Body {
  std::string alias;
  std::string first;  // The first item after FROM.
  Names joins;
  Names conditions;
  Names values;  // Numbers that are never NULL.

  std::string value() const;
  // "FROM ... WHERE ..."
  std::string clauses() const;
};

class Fragments {
 public:
  Fragments(const Dialect& dialect, Schema& schema, Random& random)
      : dialect_(dialect), schema_(schema), random_(random) {}

  // Starts a new piece of SQL, which may read this many tables beside its first.
  void begin(size_t tables, bool in_view, bool has_ctes);
  // The definitions that the SQL since then needs.
  const Names& ctes() const { return ctes_; }
  // The CREATE VIEW statements of all SQL so far.
  const std::string& views() const { return views_; }
  std::string new_name(char initial) { return initial + std::to_string(++names_made_); }
  void add_view(const std::string& name, const Names& lines);

  // Its first item has the `columns` of the table. Unless it `may_repeat`, no row of the table comes twice.
  Body body(TableModel& table, const Names& columns, bool may_repeat);
  // For a row of the table that goes by this name.
  std::string value(TableModel& table, const std::string& alias);
  std::string condition(TableModel& table, const std::string& alias);
  std::string digest(const std::string& column) const;

 private:
  struct Relation {
    TableModel* table;
    Names outer;
    Names inner;
    bool is_to_one = false;
  };
  struct Item {
    std::string sql;
    std::string value;
  };

  std::optional<Relation> relation(TableModel& table);
  std::string any_digest(TableModel& table, const std::string& alias);
  std::string equalities(const Relation& relation, const std::string& outer, const std::string& inner, bool is_plain);

  Item item(TableModel& table, const Names& columns, const std::string& alias, bool may_repeat);
  std::string select(TableModel& table, const Names& columns, bool may_repeat);
  void add_join(Body& body, const Relation& relation, bool may_repeat);
  Body correlated(const Relation& relation, const std::string& outer);
  std::string scalar(const Relation& relation, const std::string& outer);
  std::string predicate(const Relation& relation, const std::string& outer);

  const Dialect& dialect_;
  Schema& schema_;
  Random& random_;
  size_t tables_left_ = 0;
  bool in_view_ = false;
  bool has_ctes_ = false;
  Names ctes_;
  std::string views_;
  int names_made_ = 0;
};

// Each name, after the alias and a dot.
Names qualified(const std::string& alias, const Names& names);

}  // namespace tailrace::test::hunt
