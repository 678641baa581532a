// The first byte chooses what the rest is: a `where`, or a cell of some type (WKB and JSON among them).
#include <simdjson.h>

#include <cstdlib>

#include "lib/base/errors.hpp"
#include "lib/document/bad_value.hpp"
#include "lib/document/filter.hpp"
#include "lib/document/id.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

constexpr size_t kTypes = static_cast<size_t>(Type::boolean) + 1;
constexpr const char* kZone = "Fixed/UTC+05:30:00";

void require(bool promise) {
  if (!promise) std::abort();
}

// A column of each type, named a, b, c and so on, then an array of each.
Table every_type() {
  Table table;
  for (size_t place = 0; place < 2 * kTypes; ++place) {
    table.columns.push_back({.name = std::string(1 + place / kTypes, static_cast<char>('a' + place % kTypes)),
                             .type = static_cast<Type>(place % kTypes),
                             .array = place >= kTypes});
  }
  return table;
}

void fuzz_where(const Table& table, std::string_view where) {
  const Filter filter{where, table, {}};
  for (const Cell cell : {Cell::null(), Cell::of("1"), Cell::of("2024-02-29 10:00:00")}) {
    filter.matches(std::vector(table.columns.size(), cell));
  }
}

void fuzz_cell(const Table& table, size_t place, std::string_view cell) {
  const IdWriter ids{"", {place}, table, kZone};
  const IdKey key = ids.key_of(cell);
  require((key.kind == IdKey::Kind::values) == (key.values.size() == 1));

  Buffer out;
  if (!ValueWriter{ValueFormat::of(table.columns[place], FieldType::natural, kZone)}.write(cell, out)) {
    return require(out.empty());
  }
  // Only simdjson's limits on numbers and on lone surrogates are stricter than JSON's grammar.
  simdjson::dom::parser parser;
  const auto error = parser.parse(std::string{out.view()}).error();
  require(!error || error == simdjson::NUMBER_ERROR || error == simdjson::STRING_ERROR);
  Buffer again;
  require(table.columns[place].array || (json::append_minified(out.view(), again) && again.view() == out.view()));
}

}  // namespace
}  // namespace tailrace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tailrace;
  static const Table table = every_type();
  if (size == 0) return 0;
  const std::string_view text{reinterpret_cast<const char*>(data) + 1, size - 1};
  try {
    if (data[0] < table.columns.size()) {
      fuzz_cell(table, data[0], text);
    } else {
      fuzz_where(table, text);
    }
  } catch (const BadValue&) {
    return 0;
  } catch (const SetupError&) {
    return 0;
  }
  return 0;
}
