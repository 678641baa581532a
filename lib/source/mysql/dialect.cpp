// How a Session writes names, values and comparisons, so that the server finds and orders exactly the rows meant.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "lib/source/mysql/session.hpp"
#include "protocol/json/write.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::mysql {
namespace {

// Every value in these character sets survives a round trip through UTF-8.
constexpr std::array kLosslessCharsets{"utf8mb4", "utf8mb3", "utf8",   "ucs2",  "utf16",
                                       "utf16le", "utf32",   "latin1", "binary"};
// Values in these do too, except for codes that Unicode lacks, which are read as ? or U+FFFD.
constexpr std::array kOneToOneCharsets{"ascii",   "big5",   "cp1250", "cp1251", "cp1256",   "cp1257", "cp850",
                                       "cp852",   "cp866",  "dec8",   "euckr",  "gb18030",  "gb2312", "gbk",
                                       "geostd8", "greek",  "hebrew", "hp8",    "keybcs2",  "koi8r",  "koi8u",
                                       "latin2",  "latin5", "latin7", "macce",  "macroman", "swe7",   "tis620"};
// Every character set has exactly one code for each of these.
constexpr std::string_view kPortableCharacters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_ ";

// For an ENUM or SET with at most this many values, a range is written as an IN list of their numbers.
constexpr uint64_t kMostListedNumbers = 1024;

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == text.npos;
}

bool has_labels(const Column& column) { return column.type == Type::enumeration || column.type == Type::set; }

// The collation is tried first, because a query's column reports the character set of the connection.
std::string stored_charset(const Column& column) {
  if (!column.collation.empty()) return column.collation.substr(0, column.collation.find('_'));
  return column.charset.empty() ? "utf8mb4" : column.charset;
}

bool is_lossless(const Column& column) { return std::ranges::count(kLosslessCharsets, stored_charset(column)) > 0; }

std::string collate_clause(const Column& column) {
  return column.collation.empty() ? "" : " COLLATE " + sql::quote_name(column.collation);
}

std::optional<std::string> exact_number(std::string_view text) {
  const auto digits = text.substr(text.starts_with('-') ? 1 : 0);
  if (!consists_of(digits, "0123456789.") || std::ranges::count(digits, '.') > 1 || digits == ".") return std::nullopt;
  return std::string{text};
}

template <typename Float>
std::optional<std::string> float_number(std::string_view text) {
  Float value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !std::isfinite(value)) return std::nullopt;
  return fmt::format("{:.17e}", static_cast<double>(value));
}

std::optional<std::string> text_constant(const Column& column, std::string_view text) {
  if (!json::is_utf8(text)) return std::nullopt;
  if (column.collation.empty() && stored_charset(column) == "utf8mb4") return sql::text_literal(text);
  // Across an OR, MariaDB takes two literals for one if they are equal under their own collation, whatever COLLATE or
  // CONVERT is around them. So the literal is one of bytes.
  std::string constant = fmt::format("CONVERT({} USING utf8mb4)", sql::bytes_literal(text));
  // An implicit conversion would be an error for text that the character set cannot hold.
  if (const std::string charset = stored_charset(column); charset != "utf8mb4")
    constant = fmt::format("CONVERT({} USING {})", constant, sql::quote_name(charset));
  return constant + collate_clause(column);
}

// ENUM and SET sort by their numbers. Only the server can tell a value's number, as the catalog may garble labels.
SortKey by_number(const Column& column, const std::string& reference) {
  const size_t labels = column.labels.size();
  const uint64_t count = column.type == Type::enumeration ? labels + 1 : uint64_t{1} << std::min<size_t>(labels, 63);
  const auto number = fmt::format("CAST({} AS UNSIGNED)", reference);
  return {reference, number, [=](char relation, std::string_view selected) -> std::optional<std::string> {
            uint64_t value = 0;
            if (std::from_chars(selected.begin(), selected.end(), value).ec != std::errc{}) return std::nullopt;
            if (count > kMostListedNumbers || value >= count) return fmt::format("{} {} {}", number, relation, value);
            // The server uses an index on these types only for equality.
            std::vector<uint64_t> listed(relation == '<' ? value : relation == '=' ? 1 : count - value - 1);
            std::iota(listed.begin(), listed.end(), relation == '<' ? 0 : relation == '=' ? value : value + 1);
            return listed.empty() ? "1 = 0" : fmt::format("{} IN ({})", reference, fmt::join(listed, ","));
          }};
}

// The cursor keeps the stored bytes, because they might not survive a round trip through UTF-8.
SortKey by_stored_bytes(const Column& column, const std::string& reference) {
  return {reference, fmt::format("HEX({})", reference),
          [=](char relation, std::string_view selected) -> std::optional<std::string> {
            if (!selected.empty() && !consists_of(selected, "0123456789ABCDEF")) return std::nullopt;
            return fmt::format("{} {} CONVERT(X'{}' USING {}){}", reference, relation, selected,
                               sql::quote_name(stored_charset(column)), collate_clause(column));
          }};
}

// Paging works with any order that has no ties. This one needs no collation, but costs a scan for each page.
SortKey by_digest(const std::string& reference) {
  const auto digest = fmt::format("SHA2({}, 256)", reference);
  return {digest, digest, [=](char relation, std::string_view selected) -> std::optional<std::string> {
            if (!consists_of(selected, "0123456789abcdef")) return std::nullopt;
            return fmt::format("{} {} '{}'", digest, relation, selected);
          }};
}

}  // namespace

std::string Session::quote(std::string_view name) const { return sql::quote_name(name); }

std::string Session::relation(const TableName& name) const { return sql::quote(name); }

std::string Session::selection(const Column& column, const std::string& reference) const {
  // Without the multiplication, a FLOAT prints only six digits, and a DOUBLE(m,d) only d decimals.
  return column.type == Type::float32 || column.type == Type::float64 ? reference + " * 1e0" : reference;
}

std::optional<std::string> Session::literal(const Column& column, std::string_view text) const {
  switch (column.type) {
    case Type::integer:
    case Type::year:
    case Type::decimal: return exact_number(text);
    case Type::float32: return float_number<float>(text);
    case Type::float64: return float_number<double>(text);
    case Type::bit: {
      uint64_t number = 0;
      for (const char byte : text) number = number << 8 | static_cast<uint8_t>(byte);
      return std::to_string(number);
    }
    case Type::binary:
    case Type::geometry:
    case Type::vector: return sql::bytes_literal(text);
    case Type::text:
    case Type::enumeration:
    case Type::set:
    case Type::json: return text_constant(column, text);
    default:
      if (!consists_of(text, "0123456789abcdefABCDEF:.- ")) return std::nullopt;
      return fmt::format("'{}'", text);
  }
}

std::optional<Equality> Session::same_spelling(const Column& column, const std::string& reference,
                                               std::string_view text) const {
  if ((column.type != Type::text && !has_labels(column)) || is_lossless(column) || !json::is_utf8(text))
    return std::nullopt;
  const bool has_one_value = std::ranges::count(kOneToOneCharsets, stored_charset(column)) > 0
                                 ? text.find('?') == text.npos && text.find("\uFFFD") == text.npos
                                 : text.empty() || consists_of(text, kPortableCharacters);
  if (has_one_value) return std::nullopt;
  return Equality{fmt::format("CONVERT({} USING utf8mb4)", reference), sql::text_literal(text)};
}

std::optional<SortKey> Session::sort_key(const Column& column, const std::string& reference, bool is_prefix) const {
  if (has_labels(column)) return by_number(column, reference);
  if (column.type != Type::text && column.type != Type::binary) return std::nullopt;
  // A range over a prefix index loses rows under some collations, and a sort reads only the start of a long value.
  const bool is_whole = !is_prefix && (column.sql_type.ends_with("char") || column.sql_type.ends_with("binary"));
  // Under its NO PAD collations, MariaDB pads values in a sort or an index, but not in a comparison.
  const bool sorts_as_it_compares = column.collation.find("_nopad_") == std::string::npos;
  if (!is_whole || !sorts_as_it_compares) return by_digest(reference);
  if (column.type == Type::text && !is_lossless(column)) return by_stored_bytes(column, reference);
  return std::nullopt;
}

std::string Session::common_collation(const std::string& from, const std::string& one, const std::string& other) {
  const auto sql = fmt::format("SELECT COLLATION(CONCAT(MIN({}), MIN({}))) FROM {} WHERE 1 = 0", one, other, from);
  return query(sql).at(0).at(0).value_or("");
}

}  // namespace tailrace::mysql
