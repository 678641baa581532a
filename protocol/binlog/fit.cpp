#include "protocol/binlog/fit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "protocol/charset.hpp"

namespace tailrace::binlog {
namespace {

Column string_column(const LoggedColumn& logged, std::string_view charset) {
  constexpr std::array<const char*, 4> kSizes{"tiny", "", "medium", "long"};
  const bool binary = charset == "binary";
  Column column{.type = binary ? Type::binary : Type::text, .charset = std::string(binary ? "" : charset)};
  if (logged.field == FieldType::blob || logged.field == FieldType::compressed_blob) {
    column.sql_type = fmt::format("{}{}", kSizes.at(logged.length_width - 1), binary ? "blob" : "text");
  } else {
    column.sql_type =
        fmt::format("{}{}", logged.field == FieldType::fixed_string ? "" : "var", binary ? "binary" : "char");
    const uint32_t header_bytes = logged.field == FieldType::compressed_varchar ? 1 : 0;
    column.length = (logged.length - header_bytes) / (charset.empty() ? 1 : widest_character(charset));
  }
  return column;
}

// Returns no labels unless the map gives them all, in a character set that can be read.
std::vector<std::string> labels_of(const LoggedColumn& logged) {
  const Charset* charset = Charset::find(logged.charset);
  std::vector<std::string> labels;
  Buffer text;
  for (const std::string_view label : logged.labels) {
    text.clear();
    if (charset == nullptr || !charset->to_utf8(label, text)) return {};
    labels.emplace_back(text.view());
  }
  return labels;
}

// `charset` is used if the map names none.
Column typed_column(const LoggedColumn& logged, std::string_view charset) {
  constexpr std::array<const char*, 8> kShapes{"geometry",   "point",           "linestring",   "polygon",
                                               "multipoint", "multilinestring", "multipolygon", "geometrycollection"};
  if (!logged.charset.empty()) charset = logged.charset;
  const auto of = [&logged](Type type, const char* sql_type) {
    return Column{.type = type, .sql_type = sql_type, .length = logged.length, .scale = logged.scale};
  };
  switch (logged.field) {
    case FieldType::tiny: return of(Type::integer, "tinyint");
    case FieldType::small: return of(Type::integer, "smallint");
    case FieldType::medium: return of(Type::integer, "mediumint");
    case FieldType::integer: return of(Type::integer, "int");
    case FieldType::big: return of(Type::integer, "bigint");
    case FieldType::year: return of(Type::year, "year");
    case FieldType::bit: return of(Type::bit, "bit");
    case FieldType::decimal: return of(Type::decimal, "decimal");
    case FieldType::float32: return of(Type::float32, "float");
    case FieldType::float64: return of(Type::float64, "double");
    case FieldType::date: return of(Type::date, "date");
    case FieldType::old_time:
    case FieldType::time: return of(Type::time, "time");
    case FieldType::old_datetime:
    case FieldType::datetime: return of(Type::datetime, "datetime");
    case FieldType::old_timestamp:
    case FieldType::timestamp: return of(Type::timestamp, "timestamp");
    case FieldType::json: return of(Type::json, "json");
    case FieldType::vector: return of(Type::vector, "vector");
    case FieldType::geometry: return of(Type::geometry, kShapes[logged.geometry_kind % kShapes.size()]);
    case FieldType::enumeration: return of(Type::enumeration, "enum");
    case FieldType::set: return of(Type::set, "set");
    default: return string_column(logged, charset);
  }
}

// MariaDB's own types are logged as the strings that hold them.
Column as_logged(Column column, bool mariadb) {
  const auto bytes = [](const char* sql_type, uint32_t length) {
    return Column{.type = Type::binary, .sql_type = sql_type, .length = length};
  };
  if (column.type == Type::uuid || column.type == Type::inet6) return bytes("binary", 16);
  if (column.type == Type::inet4) return bytes("binary", 4);
  if (mariadb && column.type == Type::vector) return bytes("varbinary", 4 * column.length);
  if (mariadb && column.type == Type::json) return {.type = Type::text, .sql_type = "longtext", .charset = "utf8mb4"};
  if (column.charset == "utf8") column.charset = "utf8mb3";
  return column;
}

// The parts of a type that decide how its values are stored, as SQL would write them.
std::string storage_of(const Column& column) {
  switch (column.type) {
    case Type::integer: return column.sql_type;
    case Type::decimal: return fmt::format("decimal({},{})", column.length, column.scale);
    case Type::bit: return fmt::format("bit({})", column.length);
    case Type::time: return fmt::format("time({})", column.scale);
    case Type::datetime: return fmt::format("datetime({})", column.scale);
    case Type::timestamp: return fmt::format("timestamp({})", column.scale);
    case Type::geometry: return "geometry";
    case Type::text:
    case Type::binary:
      if (column.sql_type.ends_with("text") || column.sql_type.ends_with("blob")) return column.sql_type;
      return fmt::format("{}({})", column.sql_type, column.length);
    default: return column.sql_type;
  }
}

// The server's catalog shows a question mark for each character that three bytes of UTF-8 cannot hold.
bool same_label(const std::string& logged, const std::string& known) {
  return logged == known || known.find('?') != std::string::npos;
}

std::string labels_misfit(const LoggedColumn& logged, const Column& column) {
  const size_t count = column.labels.size();
  const size_t set_width = count > 32 ? 8 : (count + 7) / 8;
  if (logged.width != (column.type == Type::set ? set_width : count > 255 ? 2 : 1))
    return "has another number of labels";
  const auto labels = labels_of(logged);
  return labels.empty() || std::ranges::equal(labels, column.labels, same_label) ? "" : "has other labels";
}

bool is_old_temporal(const LoggedColumn& logged) {
  return logged.field == FieldType::old_time || logged.field == FieldType::old_datetime ||
         logged.field == FieldType::old_timestamp;
}

// Returns a phrase that continues "the column ...", or "" if the two fit.
std::string column_misfit(const LoggedColumn& logged, const Column& column, bool mariadb) {
  if (!logged.name.empty() && !equal_ignoring_case(logged.name, column.name)) {
    return fmt::format("is named `{}`", logged.name);
  }
  if (is_old_temporal(logged) && column.scale != 0) {
    return "has MariaDB 5.3's format for fractions of a second, which cannot be decoded (ALTER TABLE ... FORCE "
           "converts it)";
  }
  Column expected = as_logged(column, mariadb);
  const Column found = typed_column(logged, expected.type == Type::binary ? "binary" : expected.charset.c_str());
  if (expected.charset.empty() && expected.type == Type::text && found.charset.empty()) expected.length = found.length;
  if (found.type != expected.type || storage_of(found) != storage_of(expected)) {
    return fmt::format("is {} and not {}", storage_of(found), storage_of(expected));
  }
  if (column.type == Type::integer && logged.is_unsigned.value_or(column.is_unsigned) != column.is_unsigned) {
    return column.is_unsigned ? "is signed" : "is unsigned";
  }
  if (column.type == Type::text && !expected.charset.empty() && found.charset != expected.charset) {
    return fmt::format("is in {} and not {}", found.charset, expected.charset);
  }
  return column.type == Type::enumeration || column.type == Type::set ? labels_misfit(logged, column) : "";
}

bool may_date_versions(const LoggedColumn& column) { return column.field == FieldType::timestamp && column.scale == 6; }

// MariaDB adds a hidden hash column, after all others, for each unique key that is too long for its engine.
bool may_be_key_hash(const LoggedColumn& column) {
  return column.field == FieldType::big && (column.name.empty() || column.name.starts_with("DB_ROW_HASH_"));
}

}  // namespace

std::vector<size_t> period_places(const LoggedTable& logged, const Table& table) {
  std::vector<size_t> places;
  for (size_t i = 0; table.system_versioned && i < logged.columns.size(); ++i) {
    const bool by_server = i >= table.columns.size() || table.columns[i].generated;
    if (by_server && may_date_versions(logged.columns[i])) places.push_back(i);
  }
  return places;
}

std::string misfit(const LoggedTable& logged, const Table& table, bool mariadb) {
  const auto period = period_places(logged, table);
  // Without column names, a hash looks like a BIGINT that was added unseen. So allow only one for each unique key.
  auto hashes_left =
      logged.has_names() ? std::ssize(logged.columns) : std::ranges::count(table.keys, Key::Kind::unique, &Key::kind);
  bool count_fits = logged.columns.size() >= table.columns.size();
  for (size_t i = table.columns.size(); i < logged.columns.size(); ++i) {
    count_fits &=
        std::ranges::binary_search(period, i) || (mariadb && may_be_key_hash(logged.columns[i]) && hashes_left-- > 0);
  }
  if (!count_fits) {
    return fmt::format("the binlog has {} columns and not {}", logged.columns.size(), table.columns.size());
  }
  if (table.system_versioned && period.size() < 2)
    return "the binlog has no timestamps that tell history rows from current ones";
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const std::string reason = column_misfit(logged.columns[i], table.columns[i], mariadb);
    if (!reason.empty()) return fmt::format("in the binlog, column `{}` {}", table.columns[i].name, reason);
  }
  return "";
}

Column column_from(const LoggedColumn& logged) {
  Column column = typed_column(logged, "");
  column.name = logged.name;
  column.nullable = logged.nullable;
  column.is_unsigned = column.type != Type::year && logged.is_unsigned.value_or(false);
  if (column.type == Type::enumeration || column.type == Type::set) {
    column.charset = logged.charset;
    column.labels = labels_of(logged);
  }
  return column;
}

}  // namespace tailrace::binlog
