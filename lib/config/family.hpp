// A *family* is a set of indices that one rule fills, such as one for each month. Each of them is a *member*.
#pragma once

#include <cctz/civil_time.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "protocol/schema.hpp"

namespace tailrace {

// A rule's `index` with placeholders, as in "orders-{created_at:%Y-%m}".
class IndexPattern {
 public:
  struct Part {
    enum class Kind { text, table, database, value, date };

    Kind kind = Kind::text;
    std::string text;    // The text itself, or the column.
    std::string format;  // Of a date.
  };

  // Throws a SetupError whose cause is worded to follow the key's name.
  explicit IndexPattern(std::string text);

  const std::string& text() const { return text_; }
  // A name that a member could have.
  const std::string& example() const { return example_; }
  // The parts, with {table} and {database} turned into text.
  std::vector<Part> parts_for(const TableName& table) const;
  // Stands for every member that the table's rows can be in. See covers().
  std::string anywhere(const TableName& table) const;
  // Whether the rows of some table can be in this member.
  bool fits(const std::string& member) const;

  // Whether each member's name tells one period of time.
  bool names_periods() const;
  std::optional<cctz::civil_hour> end_of_period(std::string_view member) const;

 private:
  std::string text_;
  std::string example_;
  std::vector<Part> parts_;
};

struct Family {
  static constexpr size_t kUsualMaxIndices = 1000;

  IndexPattern pattern;
  size_t max_indices = kUsualMaxIndices;
  std::chrono::milliseconds ignore_older{0};  // Zero for never.

  // Whether the member's whole period lies more than `ignore_older` back.
  bool ignores(std::string_view member) const;
};

std::string format_date(std::string_view format, cctz::civil_hour time);
// Lower-cases letters outside ASCII too, as the sink demands. The text must be UTF-8.
std::string lower_case_name(std::string_view text);
// Whether the name ends as that of a generation does, as in "films-000002".
bool has_generation_number(std::string_view name);
bool can_name_member(std::string_view name);

// A *place* is a member's name or a result of IndexPattern::anywhere(). The second kind is for a document whose member
// is not known, or whose row names none. In a single index, kAnywhere stands for a routing that is not known.
inline const std::string kAnywhere = "*";
inline bool is_anywhere(std::string_view place) { return place.starts_with('*'); }
bool covers(const std::string& place, const std::string& other);

}  // namespace tailrace
