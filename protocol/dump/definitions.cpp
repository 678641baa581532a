#include "protocol/dump/definitions.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tailrace::dump {
namespace {

// Whether the values that the dump has given still stand.
bool keeps_given_values(const Table& before, const sql::AlterResult& result) {
  const auto keeps = [&](const std::string& name) {
    const auto old_place = before.find(name);
    const auto new_place = result.table.find(name);
    if (!old_place || !new_place) return false;
    Column old = before.columns[*old_place];
    const Column& column = result.table.columns[*new_place];
    // Any MODIFY counts as a change of each generated column. The handler sees the new definition, and can doubt them.
    if (old.generated && column.generated) return true;
    // phpMyAdmin adds AUTO_INCREMENT after the rows, and a new primary key makes its columns NOT NULL.
    const Key* const key = result.table.row_key();
    const bool is_in_key = key != nullptr && std::ranges::count(result.table.places(*key), *new_place) > 0;
    const Column unchanged = old;
    if (is_in_key) old.nullable = false;
    old.auto_increment = column.auto_increment && !old.nullable;
    return old != unchanged && old == column;
  };
  return result.dropped.empty() && result.renamed.empty() && std::ranges::all_of(result.changed, keeps);
}

}  // namespace

Definitions::Known* Definitions::find(const TableName& name) {
  if (const auto found = known_.find(name); found != known_.end()) return &found->second;
  const Table* const earlier = handler_.earlier(name);
  if (earlier == nullptr) return nullptr;
  Known& known = define(*earlier);
  known.has_rows = true;
  return &known;
}

Definitions::Known* Definitions::find_for_rows(const TableName& name) {
  Known* const known = find(name);
  if (known == nullptr && handler_.wants(name)) {
    throw DecodeError{
        fmt::format("the dump has rows of {} but no CREATE TABLE before them; export the structure too, and do not "
                    "give --no-create-info; if a script reads this file, give that script",
                    name.text())};
  }
  if (known != nullptr) known->has_rows = true;
  return known != nullptr && known->takes_rows ? known : nullptr;
}

Definitions::Known& Definitions::define(Table table) {
  const Table& kept = tables_.emplace_back(std::move(table));
  Known& known = known_[kept.name];
  known.table = &kept;
  known.takes_rows = handler_.table(kept);
  return known;
}

void Definitions::follow(sql::Effect effect) {
  if (std::holds_alternative<sql::Redefined>(effect)) return;
  for (const TableName* name : sql::names_in(effect)) {
    const Known* const known = find(*name);
    if (known == nullptr) continue;
    const auto* const altered = std::get_if<sql::Altered>(&effect);
    auto result = altered != nullptr ? sql::apply(*altered, *known->table) : std::nullopt;
    const bool keeps_rows = result && keeps_given_values(*known->table, *result);
    if ((known->has_rows && !keeps_rows) || (altered != nullptr && !result)) {
      throw DecodeError{fmt::format("a statement changes {} in a way that only a server can follow", name->text())};
    }
    if (result && result->table != *known->table) define(std::move(result->table));
    if (std::holds_alternative<sql::Dropped>(effect)) {
      known_.erase(*name);
      handler_.drop(*name);
    }
  }
}

void add_place(const Table& table, const std::string& column, std::vector<size_t>& places) {
  const auto place = table.find(column);
  if (!place) throw DecodeError{fmt::format("{} has no column {}", table.name.text(), column)};
  if (std::ranges::count(places, *place) > 0) throw DecodeError{fmt::format("column {} is named twice", column)};
  places.push_back(*place);
}

}  // namespace tailrace::dump
