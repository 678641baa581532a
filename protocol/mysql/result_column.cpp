#include "protocol/mysql/result_column.hpp"

#include <algorithm>
#include <array>

namespace tailrace::mysql {
namespace {

struct ResultType {
  uint8_t code;
  Type type;
  std::string_view name;
};

// All other codes are strings of some kind.
constexpr auto kResultTypes = std::to_array<ResultType>({
    {0, Type::decimal, "decimal"},    {1, Type::integer, "tinyint"},     {2, Type::integer, "smallint"},
    {3, Type::integer, "int"},        {4, Type::float32, "float"},       {5, Type::float64, "double"},
    {6, Type::text, "varchar"},       {7, Type::timestamp, "timestamp"}, {8, Type::integer, "bigint"},
    {9, Type::integer, "mediumint"},  {10, Type::date, "date"},          {11, Type::time, "time"},
    {12, Type::datetime, "datetime"}, {13, Type::year, "year"},          {14, Type::date, "date"},
    {16, Type::bit, "bit"},           {242, Type::vector, "vector"},     {245, Type::json, "json"},
    {246, Type::decimal, "decimal"},  {255, Type::geometry, "geometry"},
});

ResultType type_of(const ResultColumn& column) {
  const auto* const known = std::ranges::find(kResultTypes, column.type, &ResultType::code);
  if (known != kResultTypes.end()) return *known;
  if ((column.flags & ResultColumn::kEnum) != 0) return {column.type, Type::enumeration, "enum"};
  if ((column.flags & ResultColumn::kSet) != 0) return {column.type, Type::set, "set"};
  if (column.collation == ResultColumn::kBinaryCollation) return {column.type, Type::binary, "varbinary"};
  return {column.type, Type::text, "varchar"};
}

}  // namespace

Column ResultColumn::as_column() const {
  constexpr uint8_t kMostFractionDigits = 6;
  const ResultType kind = type_of(*this);
  Column column{
      .name = name, .type = kind.type, .sql_type = std::string{kind.name}, .nullable = (flags & kNotNull) == 0};
  switch (kind.type) {
    case Type::integer: column.is_unsigned = (flags & kUnsigned) != 0; break;
    case Type::decimal:
      column.is_unsigned = (flags & kUnsigned) != 0;
      column.scale = decimals;
      // The width counts the point and the sign.
      column.length = length - std::min(length, (decimals > 0 ? 1U : 0U) + (column.is_unsigned ? 0U : 1U));
      break;
    case Type::datetime:
    case Type::timestamp:
    case Type::time: column.scale = std::min(decimals, kMostFractionDigits); break;
    case Type::bit:
    case Type::binary: column.length = length; break;
    case Type::vector: column.length = length / sizeof(float); break;
    default: break;
  }
  return column;
}

}  // namespace tailrace::mysql
