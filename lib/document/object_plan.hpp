#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"
#include "lib/config/rule.hpp"
#include "lib/document/bad_value.hpp"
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

// A rule's or an embed's shape, bound to a table. It selects rows, and writes each as the members of an object. It
// keeps no reference to its arguments, and only one thread at a time may use it. A method that takes a Row needs the
// cells that it reads to be known. It may throw BadValue, which leaves partial output in the buffer.
class ObjectPlan {
 public:
  struct Member {
    size_t place;
    std::string name;
    std::string key;  // ,"name":
    ValueWriter value;
  };

  // `timezone` is the zone of DATETIME values. Throws SetupError for a mistake in the shape.
  ObjectPlan(const Shape& shape, const Table& table, const std::string& timezone, Binding binding = Binding::strict);

  const std::vector<Member>& members() const { return members_; }
  // The places of the members' columns, and of those that `where` reads; each in rising order.
  const std::vector<size_t>& mapped() const { return mapped_; }
  const std::vector<size_t>& filter_columns() const { return filter_columns_; }
  // The members' names, then the fields of the shape's embeds.
  const std::vector<std::string>& field_names() const { return field_names_; }
  // The name of the field that holds the column with no `type` conversion.
  std::optional<std::string> field_of(size_t place) const;

  // Warnings about parts of the shape that are valid, but probably not intended.
  const std::vector<SetupError>& doubts() const { return doubts_; }

  // Whether `where` is true of the row.
  bool matches(Row row) const;
  // Writes "a":1,"b":2 with no braces. It writes nothing if every value is left out.
  void write_members(Row row, Buffer& out) const;

 private:
  std::vector<Member> members_;
  std::vector<size_t> mapped_;
  std::vector<size_t> filter_columns_;
  std::vector<std::string> field_names_;
  std::shared_ptr<const Filter> filter_;
  std::vector<SetupError> doubts_;
};

}  // namespace tailrace
