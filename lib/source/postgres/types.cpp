#include "lib/source/postgres/types.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/document/calendar.hpp"
#include "lib/document/number.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::postgres {
namespace {

struct BuiltIn {
  unsigned oid;
  std::string_view name;
  Type type;
};

constexpr BuiltIn kBuiltIns[]{
    {16, "bool", Type::boolean},  {17, "bytea", Type::binary},         {20, "int8", Type::integer},
    {21, "int2", Type::integer},  {23, "int4", Type::integer},         {25, "text", Type::text},
    {114, "json", Type::json},    {700, "float4", Type::float32},      {701, "float8", Type::float64},
    {1042, "bpchar", Type::text}, {1043, "varchar", Type::text},       {1082, "date", Type::date},
    {1083, "time", Type::time},   {1114, "timestamp", Type::datetime}, {1184, "timestamptz", Type::timestamp},
    {1560, "bit", Type::bit},     {1700, "numeric", Type::decimal},    {2950, "uuid", Type::uuid},
    {3802, "jsonb", Type::json},
};

// The type modifier of a text or a numeric includes the header of its stored form.
constexpr int kHeaderBytes = 4;

void set_digits(Column& column, int packed) {
  const int scale = ((packed & 0x7ff) ^ 0x400) - 0x400;  // Eleven bits, with a sign.
  column.length = static_cast<uint32_t>(std::max((packed >> 16) - std::min(scale, 0), scale));
  column.scale = static_cast<uint8_t>(std::clamp(scale, 0, 255));
}

std::string enclosed(std::string_view text, char quote, std::string_view doubled) {
  std::string result{quote};
  for (const char byte : text) result.append(doubled.find(byte) == doubled.npos ? 1 : 2, byte);
  return result + quote;
}

bool is_uuid(std::string_view text) {
  constexpr std::string_view kShape = "00000000-0000-0000-0000-000000000000";
  return std::ranges::equal(text, kShape, [](char byte, char shape) {
    return shape == '-' ? byte == '-' : is_digit(byte) || (byte >= 'a' && byte <= 'f');
  });
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char byte) { return static_cast<uint8_t>(byte) < 0x80; });
}

// True for the values that keys usually have, which saves asking the server.
bool is_surely_valid(const Column& column, std::string_view text, bool stores_all_text) {
  constexpr size_t kLongestPlainNumber = 1000;
  if (column.array) return false;
  switch (column.type) {
    case Type::text:
      return (stores_all_text || is_ascii(text)) && (column.sql_type == "text" || column.sql_type == "varchar" ||
                                                     column.sql_type == "bpchar" || column.sql_type == "citext");
    case Type::decimal: return text.size() <= kLongestPlainNumber && Decimal::parse(text).has_value();
    case Type::enumeration: return std::ranges::count(column.labels, text) > 0;
    case Type::uuid: return is_uuid(text);
    case Type::boolean: return text == "t" || text == "f";
    case Type::date:
    case Type::datetime:
    case Type::timestamp: {
      const auto moment = Moment::parse(text);
      return moment && moment->exists() && moment->hour < 24 && moment->minute < 60 && moment->second < 60;
    }
    default: return false;
  }
}

std::optional<std::string> bit_literal(const Column& column, std::string_view bytes) {
  const auto bits = parse_bits(bytes);
  if (!bits) return std::nullopt;
  return fmt::format("B'{:0{}b}'", *bits, column.length);
}

std::string bytes_literal(std::string_view bytes) {
  Buffer digits;
  json::append_hex(bytes, digits);
  return fmt::format("E'\\\\x{}'::bytea", digits.view());
}

}  // namespace

std::string quote_name(std::string_view name) { return enclosed(name, '"', "\""); }

std::string quote_name(const TableName& name) { return quote_name(name.database) + "." + quote_name(name.table); }

std::string quote_text(std::string_view text) {
  return (text.find('\\') == text.npos ? "" : "E") + enclosed(text, '\'', "'\\");
}

std::optional<Column> built_in_column(unsigned type, int modifier) {
  const auto* const found = std::ranges::find(kBuiltIns, type, &BuiltIn::oid);
  if (found == std::end(kBuiltIns)) return std::nullopt;
  Column column{.type = found->type, .sql_type = std::string{found->name}};
  if (column.type == Type::bit) {
    if (modifier < 1 || modifier > 64) return std::nullopt;
    column.length = static_cast<uint32_t>(modifier);
  } else if (column.type == Type::time || column.type == Type::datetime || column.type == Type::timestamp) {
    column.scale = static_cast<uint8_t>(modifier < 0 ? 6 : modifier);
  } else if (modifier >= kHeaderBytes && column.type == Type::decimal) {
    set_digits(column, modifier - kHeaderBytes);
  } else if (modifier >= kHeaderBytes) {
    column.length = static_cast<uint32_t>(modifier - kHeaderBytes);
  }
  return column;
}

Column column_of_type(Connection& connection, unsigned type, int modifier) {
  if (auto column = built_in_column(type, modifier)) return std::move(*column);
  const std::vector oid{std::to_string(type)};
  const Rows rows = connection.query(
      "SELECT t.typtype, format_type(t.oid, -1), t.typbasetype, t.typtypmod, e.oid FROM pg_type t "
      "LEFT JOIN pg_type e ON e.typarray = t.oid AND e.typdelim = ',' WHERE t.oid = $1",
      oid);
  if (rows.empty()) throw Outage{"a type was dropped while its table was read"};
  const auto& [kind, name, base, base_modifier, element] =
      std::tie(rows[0].at(0), rows[0].at(1), rows[0].at(2), rows[0].at(3), rows[0].at(4));
  if (kind == "d") return column_of_type(connection, std::stoul(base), std::stoi(base_modifier));
  Column column{.sql_type = name};
  if (kind == "e") {
    column.type = Type::enumeration;
    for (auto& row : connection.query("SELECT enumlabel FROM pg_enum WHERE enumtypid = $1 ORDER BY enumsortorder", oid))
      column.labels.push_back(std::move(row.at(0)));
  } else if (!element.empty()) {
    Column inner = column_of_type(connection, std::stoul(element), modifier);
    // Inside an array, bits and further arrays stay as they are printed.
    if (inner.type != Type::bit && !inner.array) column = std::move(inner);
    column.sql_type = name;
    column.array = true;
  }
  return column;
}

std::string_view spell_as_cell(const Column& column, std::string_view printed, Buffer& scratch) {
  if (column.array) return printed;
  if (column.type == Type::binary) {
    scratch.clear();
    return printed.starts_with("\\x") && append_unhexed(printed.substr(2), scratch) ? scratch.view() : printed;
  }
  if (column.type == Type::bit) {
    scratch.clear();
    unsigned byte = 0;
    for (size_t left = printed.size(); const char digit : printed) {
      byte = byte << 1 | (digit == '1' ? 1 : 0);
      if (--left % 8 == 0) scratch.push_back(static_cast<char>(std::exchange(byte, 0)));
    }
    return scratch.view();
  }
  // The padding of a char(n) means nothing to PostgreSQL, and MySQL drops it.
  return column.sql_type == "bpchar" ? printed.substr(0, printed.find_last_not_of(' ') + 1) : printed;
}

std::optional<std::string> typed_literal(Connection& connection, const Column& column, std::string_view text) try {
  if (!column.array && column.type == Type::binary) return bytes_literal(text);
  if (!column.array && column.type == Type::bit) return bit_literal(column, text);
  if (!column.array && column.type == Type::integer) {
    const auto number = parse_number<int64_t>(text);
    return number ? std::optional{fmt::format("'{}'::int8", *number)} : std::nullopt;
  }
  if (text.find('\0') != text.npos || !(connection.stores_any_bytes() || json::is_utf8(text))) return std::nullopt;
  std::string literal = quote_text(text) + "::" + column.sql_type;
  if (!is_surely_valid(column, text, connection.stores_utf8() || connection.stores_any_bytes()))
    connection.query("SELECT " + literal);
  return literal;
} catch (const Refusal& refusal) {
  // Bad data, a domain's constraint, and the syntax errors and limits of a few types.
  if (refusal.is("22") || refusal.is("23") || refusal.is("42601") || refusal.is("54")) return std::nullopt;
  throw;
}

}  // namespace tailrace::postgres
