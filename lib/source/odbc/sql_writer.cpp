#include "lib/source/odbc/sql_writer.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <cmath>

#include "lib/config/odbc_source.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/number.hpp"
#include "lib/source/clauses.hpp"
#include "lib/source/odbc/types.hpp"
#include "protocol/json/write.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::odbc {
namespace {

std::string filled(std::string_view pattern, std::string_view sql) { return fmt::format(fmt::runtime(pattern), sql); }

bool has_form(std::string_view text, const RE2& form) { return RE2::FullMatch({text.data(), text.size()}, form); }

template <typename Float>
std::optional<std::string> float_constant(std::string_view text) {
  const auto value = parse_number<Float>(text);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return fmt::format("{:.17e}", static_cast<double>(*value));
}

// SQLite's quote() gives any value as a constant of the value's own type. NULL sorts first.
SortKey by_quoted_value(const std::string& reference) {
  return {reference, fmt::format("quote({})", reference),
          [=](char relation, std::string_view selected) -> std::optional<std::string> {
            static const RE2 form{R"(-?\d[\d.]*(e[+-]\d+)?|X'[0-9A-F]*'|'([^']|'')*')", RE2::Latin1};
            if (selected == "NULL") return reference + (relation == '=' ? " IS NULL" : " IS NOT NULL");
            if (!has_form(selected, form)) return std::nullopt;
            return fmt::format("{} {} {}", reference, relation, selected);
          }};
}

// A cursor that dropped the last digits would lie before its own row, and could read one page for ever.
SortKey by_whole_time(const TypeRule& rule, const std::string& reference) {
  return {reference, filled(rule.whole, reference),
          [&rule, reference](char relation, std::string_view selected) -> std::optional<std::string> {
            static const RE2 form{R"(\d[\d :.-]*)"};
            if (!has_form(selected, form)) return std::nullopt;
            return fmt::format("{} {} {}", reference, relation, filled(rule.literal, fmt::format("'{}'", selected)));
          }};
}

}  // namespace

std::string SqlWriter::quote(std::string_view name) const {
  const char closing = dialect_->quotes.back();
  std::string quoted{dialect_->quotes.front()};
  for (const char letter : swap_case(*dialect_, name)) quoted.append(letter == closing ? 2 : 1, letter);
  return quoted + closing;
}

const std::string& SqlWriter::schema_of(const std::string& database) const {
  return database == config::kDefaultSchema ? own_schema_ : database;
}

std::string SqlWriter::relation(const TableName& name) const {
  const std::string& schema = schema_of(name.database);
  return (schema.empty() ? "" : quote(schema) + ".") + quote(name.table);
}

std::string SqlWriter::without_rows(const std::string& select) const {
  return fmt::format("SELECT * FROM {} q WHERE 1 = 0", as_subquery(*this, select));
}

std::string SqlWriter::selection(const Column& column, const std::string& reference) const {
  return filled(dialect_->rule_for(column).selection, reference);
}

std::optional<std::string> SqlWriter::text_constant(std::string_view text) const {
  if (!json::is_utf8(text) || (text.empty() && dialect_->empty_is_null)) return std::nullopt;
  if (dialect_->tokens == query::Dialect::mysql) return sql::text_literal(text);
  if (text.find('\0') != text.npos) return std::nullopt;
  std::string quoted = "'";
  for (const char letter : text) {
    letter == '\\' ? quoted.append(dialect_->backslash) : quoted.append(letter == '\'' ? 2 : 1, letter);
  }
  return quoted + "'";
}

// MySQL and SQLite store dates that no calendar has, and PostgreSQL has infinity.
std::optional<std::string> SqlWriter::moment_constant(Type type, std::string_view text) const {
  const auto moment = Moment::parse(text);
  if (!moment) {
    const bool is_beyond = dialect_->tokens == query::Dialect::postgresql && beyond_calendar(text) != 0;
    return is_beyond ? text_constant(text) : std::nullopt;
  }
  if (!moment->exists() && dialect_->tokens != query::Dialect::mysql && !dialect_->is_loosely_typed)
    return std::nullopt;
  Buffer spelled;
  type == Type::date ? moment->write_date(spelled) : moment->write(' ', 0, spelled);
  return fmt::format("'{}'", spelled.view());
}

// What a rule's `literal` is filled with.
std::optional<std::string> SqlWriter::constant(Type type, std::string_view text) const {
  static const RE2 uuid{"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"};
  Buffer spelled;
  switch (type) {
    case Type::integer:
    case Type::decimal: {
      const auto number = Decimal::parse(text);
      if (!number) return std::nullopt;
      number->write(0, spelled);
      return std::string{spelled.view()};
    }
    case Type::float32: return float_constant<float>(text);
    case Type::float64: return float_constant<double>(text);
    case Type::boolean: return text == "t" ? "1" : "0";
    case Type::binary: json::append_hex(text, spelled); return std::string{spelled.view()};
    case Type::date:
    case Type::datetime:
    case Type::timestamp: return moment_constant(type, text);
    case Type::time: return parse_time(text) ? text_constant(text) : std::nullopt;
    case Type::uuid: return has_form(text, uuid) ? text_constant(text) : std::nullopt;
    default: return text_constant(text);
  }
}

std::optional<std::string> SqlWriter::literal(const Column& column, std::string_view text) const {
  const std::string_view pattern = dialect_->rule_for(column).literal;
  const auto bare = pattern.empty() ? std::nullopt : constant(column.type, text);
  return bare ? std::optional{filled(pattern, *bare)} : std::nullopt;
}

bool SqlWriter::is_finer_than_a_cell(const Column& column) const {
  return dialect_->is_loosely_typed || column.length > column.scale;
}

std::optional<Equality> SqlWriter::same_spelling(const Column& column, const std::string& reference,
                                                 std::string_view text) const {
  const std::string_view rounded = dialect_->rule_for(column).rounded;
  const auto value = rounded.empty() || !is_finer_than_a_cell(column) ? std::nullopt : literal(column, text);
  return value ? std::optional{Equality{filled(rounded, reference), filled(rounded, *value)}} : std::nullopt;
}

// This lists what is known to be exact. A character that the server or the driver lacks is read as a question mark.
bool SqlWriter::is_sure_to_find(const Column& column, std::string_view text) const {
  static const RE2 plain{"[ ->@-~]*[!->@-~]"};
  if (column.type == Type::integer) return Decimal::parse(text).has_value();
  if (dialect_->is_loosely_typed || dialect_->is_standard() || !literal(column, text)) return false;
  switch (column.type) {
    case Type::decimal: return column.length > 0;
    case Type::uuid:
    case Type::date: return true;
    case Type::text: return column.sql_type.find("char") != std::string::npos && has_form(text, plain);
    default: return false;
  }
}

std::optional<SortKey> SqlWriter::sort_key(const Column& column, const std::string& reference, bool) const {
  if (dialect_->is_loosely_typed) return by_quoted_value(reference);
  const TypeRule& rule = dialect_->rule_for(column);
  if (!rule.whole.empty() && is_finer_than_a_cell(column)) return by_whole_time(rule, reference);
  if (rule.sorted.empty()) return std::nullopt;
  const std::string sorted = filled(rule.sorted, reference);
  return SortKey{sorted, sorted, [this, sorted](char relation, std::string_view selected) {
                   const auto value = text_constant(selected);
                   return value ? std::optional{fmt::format("{} {} {}", sorted, relation, *value)} : std::nullopt;
                 }};
}

}  // namespace tailrace::odbc
