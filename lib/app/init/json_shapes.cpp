#include "lib/app/init/json_shapes.hpp"

#include <boost/json/parse.hpp>
#include <set>
#include "lib/source/clauses.hpp"

namespace tailrace::init {
namespace {

constexpr int kSampledRows = 200;
constexpr std::string_view kAsObject = R"({ type = "object" })";

// The sink maps an array by its items, and ignores null.
void note_entries(const boost::json::value& value, std::set<std::string_view>& entries) {
  if (const auto* items = value.if_array()) {
    for (const auto& item : *items) note_entries(item, entries);
  } else if (!value.is_null()) {
    entries.insert(value.is_object()   ? kAsObject
                   : value.is_string() ? R"({ mapping = { type = "keyword", ignore_above = 8191 } })"
                   : value.is_bool()   ? R"({ mapping = { type = "boolean" } })"
                                       : R"({ mapping = { type = "double" } })");
  }
}

}  // namespace

std::optional<std::string> searchable_json(Database& database, const Table& table, const Column& column) {
  // PostgreSQL does not print its own arrays as JSON.
  if (column.array) return std::nullopt;
  std::set<std::string_view> entries;
  bool has_arrays = false;
  bool is_readable = true;
  const auto sql = select_first(database, database.selection(column, "t." + database.quote(column.name)),
                                database.relation(table.name) + " t", kSampledRows);
  database.select(sql, [&](Row row) {
    if (!row[0].has_value()) return;
    boost::json::error_code error;
    const auto value = boost::json::parse(row[0].text, error);
    is_readable &= !error;
    has_arrays |= value.is_array();
    note_entries(value, entries);
  });
  if (!is_readable || entries.size() > 1 || (entries.empty() && has_arrays)) return std::nullopt;
  // With no value to go by, it takes the most common kind.
  return std::string{entries.empty() ? kAsObject : *entries.begin()};
}

}  // namespace tailrace::init
