// Applies an alteration as the servers do: DROP, CHANGE, MODIFY and RENAME all name columns of the old table, so two
// may swap names, while AFTER names a column of the new one.
#include <fmt/core.h>

#include <algorithm>

#include "protocol/decode_error.hpp"
#include "protocol/sql/alteration.hpp"

namespace tailrace::sql {
namespace {

using ColumnClause = Alteration::ColumnClause;

// The servers' own limit.
constexpr size_t kMaxColumns = 4096;

// A column of the new table, and where it came from.
struct Slot {
  Column column;
  const Column* old = nullptr;
  const ColumnClause* clause = nullptr;
  bool renamed = false;
};

void convert_slot(Slot& slot, const std::string& charset, const std::string& collation) {
  // Servers disagree on whether a redefined TEXT column grows in a conversion, as other TEXT columns do.
  if (slot.clause != nullptr && slot.old != nullptr && slot.column.sql_type.ends_with("text")) {
    throw DecodeError{"column " + slot.column.name + " is both defined anew and converted"};
  }
  convert(slot.column, charset, collation);
}

class Columns {
 public:
  Columns(const Table& before, AlterResult& result) : before_{before}, result_{result} {
    for (const Column& column : before.columns) slots_.push_back({column, &column});
  }

  void drop_or_rename(const Alteration::NameClause& clause) {
    const auto slot = untouched(clause.name, clause.conditional);
    if (slot == slots_.end()) return;
    if (clause.new_name) {
      slot->column.name = *clause.new_name;
      slot->renamed = true;
    } else {
      result_.dropped.push_back(slot->old->name);
      slots_.erase(slot);
    }
  }

  void redefine(const ColumnClause& clause, const std::string& name) {
    const auto slot = untouched(name, clause.conditional);
    if (slot != slots_.end()) *slot = {settle(clause.definition, result_.table), slot->old, &clause};
  }

  void place(const ColumnClause& clause) {
    Slot slot;
    if (clause.replaces) {
      const auto present = std::ranges::find(slots_, &clause, &Slot::clause);
      if (present == slots_.end() || (!clause.first && !clause.after)) return;
      slot = std::move(*present);
      slots_.erase(present);
    } else {
      const std::string& name = clause.definition.column.name;
      if (clause.conditional && (before_.find(name) || named(name) != slots_.end())) return;
      slot = {settle(clause.definition, result_.table), nullptr, &clause};
    }
    auto position = clause.first ? slots_.begin() : slots_.end();
    if (clause.after) {
      position = named(*clause.after);
      if (position == slots_.end()) throw DecodeError{"there is no column " + *clause.after};
      ++position;
    }
    slots_.insert(position, std::move(slot));
  }

  void finish(const Encoding& conversion) {
    if (slots_.empty()) throw DecodeError{"the table has no columns"};
    std::string charset = before_.charset;
    std::string collation;
    resolve(conversion, charset, collation);
    result_.table.columns.clear();
    for (Slot& slot : slots_) {
      const std::string& name = slot.column.name;
      if (name.empty()) throw DecodeError{"a column has no name"};
      if (&*named(name) != &slot) throw DecodeError{"two columns are named " + name};
      if (conversion.given()) convert_slot(slot, charset, collation);
      if (slot.old != nullptr && slot.old->name != name) result_.renamed.push_back({slot.old->name, name});
      result_.table.columns.push_back(slot.column);
    }
  }

  // Call it after the keys are set, because a primary key makes its columns NOT NULL.
  void list_changed() {
    const std::vector<Column>& columns = result_.table.columns;
    // Expressions are not kept, so every generated column may depend on every other column.
    bool inputs_changed = false;
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Column* old = slots_[i].old;
      if (old == nullptr && !before_.find(columns[i].name)) continue;
      // An expression can depend on a column's type even if the values stay the same, as CONCAT does with ZEROFILL.
      inputs_changed |= old == nullptr || slots_[i].clause != nullptr || changes(slots_[i], columns[i]) ||
                        old->charset != columns[i].charset || old->collation != columns[i].collation;
    }
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (changes(slots_[i], columns[i]) || (columns[i].generated && inputs_changed)) {
        result_.changed.push_back(columns[i].name);
      }
    }
  }

 private:
  using Place = std::vector<Slot>::iterator;

  Place named(std::string_view name) {
    return std::ranges::find_if(slots_, [&](const Slot& slot) { return equal_ignoring_case(slot.column.name, name); });
  }

  // Finds the old column of that name, unless another clause has changed it already.
  Place untouched(const std::string& name, bool conditional) {
    const auto found = std::ranges::find_if(slots_, [&](const Slot& slot) {
      return slot.clause == nullptr && !slot.renamed && equal_ignoring_case(slot.old->name, name);
    });
    // The servers ignore the case of all letters, so a non-ASCII name may exist in a case that we do not match.
    if (found == slots_.end() && !(conditional && is_ascii(name))) throw DecodeError{"there is no column " + name};
    return found;
  }

  bool changes(const Slot& slot, const Column& column) const {
    if (slot.clause == nullptr) return !keeps_values(*slot.old, column);
    const ColumnDefinition& definition = slot.clause->definition;
    if (column.generated) return true;
    if (slot.old != nullptr) return definition.rounds || !keeps_values(*slot.old, column);
    return !column.nullable || definition.has_default || column.auto_increment || before_.find(column.name);
  }

  const Table& before_;
  AlterResult& result_;
  std::vector<Slot> slots_;
};

}  // namespace

AlterResult alter(const Table& before, const Alteration& alteration) {
  if (alteration.columns.size() > kMaxColumns || alteration.names.size() > kMaxColumns) {
    throw DecodeError{fmt::format("the statement names more than {} columns", kMaxColumns)};
  }
  AlterResult result{.table = before};
  Table& table = result.table;
  table.system_versioned |= alteration.system_versioned;
  resolve(alteration.conversion, table.charset, table.collation);
  resolve(alteration.default_encoding, table.charset, table.collation);

  Columns columns{before, result};
  for (const auto& clause : alteration.names) {
    if (clause.object == Alteration::Object::column) columns.drop_or_rename(clause);
  }
  for (const ColumnClause& clause : alteration.columns) {
    if (clause.replaces) columns.redefine(clause, *clause.replaces);
  }
  for (const ColumnClause& clause : alteration.columns) columns.place(clause);
  columns.finish(alteration.conversion);
  alter_keys(before, alteration, result);
  columns.list_changed();
  return result;
}

std::optional<AlterResult> apply(const Altered& altered, const Table& before) {
  try {
    return alter(before, *altered.alteration);
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

}  // namespace tailrace::sql
