#include "lib/source/odbc/types.hpp"

#include <re2/re2.h>
#include <sqlext.h>

namespace tailrace::odbc {
namespace {

constexpr int64_t kCellFractionDigits = 6;
// A driver reports a made-up size for a column with no limit.
constexpr int64_t kLongestDeclaredSize = 65'535;

Type type_of_code(int code) {
  switch (code) {
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT: return Type::integer;
    case SQL_DECIMAL:
    case SQL_NUMERIC: return Type::decimal;
    case SQL_REAL: return Type::float32;
    case SQL_FLOAT:
    case SQL_DOUBLE: return Type::float64;
    case SQL_BIT: return Type::boolean;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY: return Type::binary;
    case SQL_TYPE_DATE: return Type::date;
    case SQL_TYPE_TIME: return Type::time;
    case SQL_TYPE_TIMESTAMP: return Type::datetime;
    default: return Type::text;
  }
}

}  // namespace

Column column_of(const Dialect& dialect, const ReportedColumn& reported) {
  static const RE2 additions{R"(\s*\([^)]*\)| identity| unsigned| zerofill)"};
  Column column{.name = swap_case(dialect, reported.name), .sql_type = lower_case(reported.type_name)};
  const bool is_unsigned = column.sql_type.find(" unsigned") != std::string::npos;
  RE2::GlobalReplace(&column.sql_type, additions, "");
  const TypeRule* const rule = dialect.rule_named(column.sql_type);
  column.type = rule != nullptr ? rule->type : type_of_code(reported.code);
  if (dialect.is_loosely_typed) return column;

  const bool has_size = reported.size > 0 && reported.size <= kLongestDeclaredSize;
  // PostgreSQL's driver makes up (28, 6) for a numeric with no limit, and misreads a negative scale.
  const bool is_made_up = dialect.tokens == query::Dialect::postgresql &&
                          ((reported.size == 28 && reported.digits == 6) || reported.digits > reported.size);
  const bool has_exact_digits = type_of_code(reported.code) == Type::decimal && reported.digits >= 0 && !is_made_up;
  if (column.type == Type::integer) {
    column.is_unsigned = is_unsigned && dialect.tokens == query::Dialect::mysql;
  } else if (column.type == Type::decimal && has_size && has_exact_digits) {
    column.length = static_cast<uint32_t>(reported.size);
    column.scale = static_cast<uint8_t>(std::min<int64_t>(reported.digits, UINT8_MAX));
  } else if (column.type == Type::time || column.type == Type::datetime || column.type == Type::timestamp) {
    column.length = static_cast<uint32_t>(std::max<int64_t>(reported.digits, 0));
    column.scale = static_cast<uint8_t>(std::min<int64_t>(column.length, kCellFractionDigits));
  } else if (has_size && (column.sql_type.find("char") != std::string::npos || column.sql_type.ends_with("binary"))) {
    column.length = static_cast<uint32_t>(reported.size);
  }
  return column;
}

std::string swap_case(const Dialect& dialect, std::string_view name) {
  std::string lower = lower_case(name);
  std::string upper{name};
  for (char& letter : upper) letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  if (!dialect.folds_to_upper_case || (name != lower && name != upper)) return std::string{name};
  return name == upper ? lower : upper;
}

}  // namespace tailrace::odbc
