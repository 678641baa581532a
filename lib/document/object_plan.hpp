#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/rule.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/filter_sql.hpp"
#include "lib/document/value.hpp"
#include "protocol/buffer.hpp"
#include "protocol/row.hpp"

namespace tailrace {

class Filter;

enum class Binding {
  strict,
  lenient,  // After a DDL: names in `columns`, `exclude` and `fields` that the table no longer has are ignored.
};

// The place of a column that the config names at `key`. Throws SetupError with the line and the nearest name.
size_t find_column(const Table& table, const std::string& column, const Origin& origin, std::string_view key);
// The same for a key of the shape. If the name is that of a computed field, the error says so.
size_t find_column(const Table& table, const std::string& column, const Shape& shape, std::string_view key);

// A rule's or an embed's shape, bound to a table. It selects rows, and writes each as the members of an object. It
// keeps no reference to its arguments, and only one thread at a time may use it. A method that takes a Row needs the
// cells that it reads to be known. It may throw BadValue, which leaves partial output in the buffer.
class ObjectPlan {
 public:
  struct Member {
    size_t place;      // Of its cell in a row. A constant has none.
    std::string name;  // In full, with any dots.
    std::string key;   // ,"name":
    ValueWriter value;
    std::string mapping;   // The config's own, as JSON.
    std::string constant;  // As JSON.
  };

  // `timezone` is the zone of DATETIME values. Throws SetupError for a mistake in the shape.
  //
  // `computed` has a column for each of the shape's computed fields that has `sql`, in order. Their cells follow those
  // of the table's columns in a row. Such a field is left out if `computed` is null, or if the row ends before its
  // cell.
  ObjectPlan(const Shape& shape, const Table& table, const std::string& timezone, Binding binding = Binding::strict,
             const Table* computed = nullptr);
  // With `pluck`, that column or computed field is the only member.
  ObjectPlan(const Embed& embed, const Table& table, const std::string& timezone, Binding binding = Binding::strict,
             const Table* computed = nullptr);

  const std::vector<Member>& members() const { return members_; }
  // The places of the table's columns that are members, and of those that `where` reads; each in rising order.
  const std::vector<size_t>& mapped() const { return mapped_; }
  const std::vector<size_t>& filter_columns() const { return filter_columns_; }
  // The names at the top of the object: those of the members, then the fields of the shape's embeds.
  const std::vector<std::string>& field_names() const { return field_names_; }
  // The name of the field that holds the column with no `type` conversion.
  std::optional<std::string> field_of(size_t place) const;

  // Warnings about parts of the shape that are valid, but probably not intended.
  const std::vector<SetupError>& doubts() const { return doubts_; }

  // Whether `where` is true of the row.
  bool matches(Row row) const;
  // See Filter::implied_sql.
  std::string implied_sql(const FilterSql& sql) const;
  // Writes "a":1,"b":2 with no braces. It writes nothing if every value is left out.
  void write_members(Row row, Buffer& out) const;
  // Writes the bare value of an embed's `pluck`. That is null for NULL, and for any value that an object leaves out.
  void write_plucked(Row row, Buffer& out) const;

 private:
  // A member, or an object that dots in names make.
  struct Node {
    std::string key;
    size_t member = 0;
    std::vector<Node> inner;
  };

  void bind_members(const Shape& shape, const Table& table, const std::string& timezone, Binding binding,
                    const Table* computed);
  void bind_pluck(const Embed& embed, const Table& table, const std::string& timezone, Binding binding,
                  const Table* computed);
  void bind_filter(const Shape& shape, const Table& table);
  void arrange_nodes();
  void write_nodes(const std::vector<Node>& nodes, Row row, Buffer& out) const;

  std::vector<Member> members_;
  std::vector<Node> nodes_;  // Empty if each member is a column at the top of the object.
  std::vector<size_t> mapped_;
  std::vector<size_t> filter_columns_;
  std::vector<std::string> field_names_;
  std::shared_ptr<const Filter> filter_;
  std::vector<SetupError> doubts_;
};

}  // namespace tailrace
