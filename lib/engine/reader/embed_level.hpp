#pragma once

#include <unordered_map>

#include "lib/engine/reader/embeds.hpp"
#include "lib/engine/reader/stored_rows.hpp"

namespace tailrace {

// The rows of one embed for some outer rows. A row that several outer rows share is stored once.
class EmbedLevel {
 public:
  EmbedLevel(const EmbedPlan& plan, size_t outer_rows, size_t most_objects);

  const EmbedPlan& plan() const { return plan_; }
  // The columns of the embedded table that take() reads.
  const Places& places() const { return places_; }

  // Offers the next joined row of an outer row. `link_row` is that of the link table, if there is one.
  void take(size_t outer, Row link_row, Row row);
  // Forgets the outer row's list, so that a query can be repeated.
  void restart(size_t outer) { lists[outer].clear(); }
  void fail(size_t outer, std::string_view why) { faults[outer] = in_field(why); }
  // Asks the server for the computed fields, after the last row.
  void finish(Database& database, RowErrors& errors, size_t most_bytes);

  size_t size_bytes() const { return bytes_ + waiting_.size_bytes(); }

  std::vector<Tuple> keys;                 // Of the objects. Empty unless they have embeds or computed fields.
  std::vector<Embedded> objects;           // With their own members only, or the bare value of a `pluck`.
  std::vector<std::vector<size_t>> lists;  // For each outer row, its indices into `objects`.
  std::map<size_t, std::string> faults;    // By outer row, why its list could not be read.
  bool overflowed = false;                 // It was cut short at one of the limits.

 private:
  bool has_computed_fields() const { return plan_.expressions && !plan_.expressions->columns.empty(); }
  std::string in_field(std::string_view fault) const;
  void write_object(Row row);

  const EmbedPlan& plan_;
  const size_t most_objects_;
  const size_t longest_list_;
  const Places places_;
  std::unordered_map<std::string, size_t> seen_;  // Indices into `objects`, by packed key.
  StoredRows waiting_;                            // For their computed fields.
  size_t bytes_ = 0;
  std::string packed_;
  std::vector<Cell> cells_;
  Buffer scratch_;
};

// Adds a value to a key that is packed into one string for a hash table. Such a key seldom needs an allocation.
inline void pack_value(std::string_view value, std::string& packed) {
  const auto size = static_cast<uint32_t>(value.size());
  packed.append(reinterpret_cast<const char*>(&size), sizeof size).append(value);
}

}  // namespace tailrace
