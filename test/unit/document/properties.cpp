#include <fmt/core.h>
#include <rapidcheck.h>
#include <simdjson.h>

#include "lib/document/filter.hpp"
#include "lib/document/id.hpp"
#include "protocol/json/write.hpp"
#include "test/unit/document/support.hpp"

namespace tailrace::test {
namespace {

int below(int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); }

std::string one_of(const std::vector<std::string>& choices) { return choices[below(static_cast<int>(choices.size()))]; }

std::string made_of(const std::vector<std::string>& pieces, int most) {
  std::string text;
  for (int count = below(most + 1); count > 0; --count) text += one_of(pieces);
  return text;
}

std::string awkward_text() {
  return made_of({"a", "long and plain", "é", "🐋", "\"", "\\", "\n", "\0"s, "\x1f", "\x7f", "%", ":", "%3A", "25"}, 12);
}

std::string json_string(std::string_view text) {
  Buffer out;
  json::append_string(text, out);
  return std::string{out.view()};
}

std::optional<std::string> minified(std::string_view text) {
  Buffer out;
  if (json::append_minified(text, out)) return std::string{out.view()};
  return std::nullopt;
}

std::optional<std::string> minified_by_simdjson(const std::string& text) {
  simdjson::dom::parser parser;
  std::string out(text.size() + simdjson::SIMDJSON_PADDING, '\0');
  size_t size = 0;
  if (parser.parse(text).error() || simdjson::minify(text.data(), text.size(), out.data(), size)) return std::nullopt;
  return out.substr(0, size);
}

std::string some_json(int depth) {
  const auto space = [] { return made_of({" ", "\n", "\t", "\r"}, 1); };
  const int kind = below(depth == 0 ? 2 : 4);
  if (kind == 0) return space() + one_of({"true", "false", "null", "0", "-1", "1.50", "2E+2"}) + space();
  if (kind == 1) return space() + json_string(awkward_text()) + space();
  std::string items;
  for (int count = below(4); count > 0; --count) {
    items += (kind == 2 ? "" : space() + json_string(awkward_text()) + space() + ":") + some_json(depth - 1) +
             (count > 1 ? "," : "");
  }
  return (kind == 2 ? "[" : "{") + items + space() + (kind == 2 ? "]" : "}");
}

TEST_CASE("plain_prefix agrees with its portable twin") {
  for (size_t size = 1; size <= 40; ++size) {
    for (size_t at = 0; at < size; ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string text(size, 'a');
        text[at] = static_cast<char>(byte);
        if (json::plain_prefix(text) != json::plain_prefix_portable(text)) FAIL(size << " " << at << " " << byte);
      }
    }
  }
  CHECK(rc::check(
      [](const std::string& text) { RC_ASSERT(json::plain_prefix(text) == json::plain_prefix_portable(text)); }));
}

TEST_CASE("is_utf8 agrees with simdjson") {
  for (size_t size = 1; size <= 50; ++size) {
    for (size_t at = 0; at < size; ++at) {
      if (json::is_utf8(std::string(size, 'a').replace(at, 1, "\xff"))) FAIL(size << " " << at);
    }
  }
  CHECK(rc::check([] {
    const std::string text =
        made_of({"a", "seven b", "é"}, 6) + made_of({"\xff", "\xc3"}, 1) + made_of({"a", "seven b"}, 6);
    RC_ASSERT(json::is_utf8(text) == simdjson::validate_utf8(text));
  }));
}

TEST_CASE("a string reads back as its text") {
  CHECK(rc::check([] {
    const std::string text = awkward_text();
    simdjson::dom::parser parser;
    RC_ASSERT(std::string{parser.parse(json_string(text)).get_string().value()} == text);
  }));
}

TEST_CASE("base64 is that of RFC 4648") {
  for (const auto& [bytes, expected] : std::vector<std::pair<std::string, std::string>>{
           {"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foo", "Zm9v"}, {"foob", "Zm9vYg=="}, {"\xfb\xff\xfe", "+//+"}}) {
    Buffer out;
    json::append_base64(bytes, out);
    CHECK(out.view() == expected);
  }
}

TEST_CASE("the minifier agrees with simdjson on JSON, whole or damaged") {
  CHECK(rc::check([] {
    std::string text = some_json(3);
    RC_ASSERT(minified(text).has_value());
    RC_ASSERT(minified(text) == minified_by_simdjson(text));
    text.replace(below(static_cast<int>(text.size())), below(2),
                 one_of({"", ",", "\"", "\\", "]", "}", ":", "-", ".", " ", "\xff"}));
    RC_ASSERT(minified(text) == minified_by_simdjson(text));
  }));
}

TEST_CASE("the minifier keeps numbers of any size, and bounds nesting") {
  CHECK(minified("[1e999, 123456789012345678901234567890]") == "[1e999,123456789012345678901234567890]");
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  CHECK(minified(nested(json::kMaxDepth)));
  CHECK_FALSE(minified(nested(json::kMaxDepth + 1)));
  for (const char* text :
       {"", " ", "01", "1.", "-", "1e", "tru", "[1,]", "{\"a\"}", "1 2", "\"\\u12\"", "\"\\x\"", "\"\n\""}) {
    CAPTURE(text);
    CHECK_FALSE(minified(text));
  }
}

std::string some_cell(Type type) {
  if (type == Type::integer) return std::to_string(*rc::gen::arbitrary<int64_t>());
  if (type == Type::binary) return *rc::gen::arbitrary<std::string>();
  if (type == Type::text) return awkward_text();
  // Around both changes of the clocks, and on days that never were.
  return fmt::format("{} {:02}:{:02}:00",
                     one_of({"2024-03-10", "2024-11-03", "2024-02-30", "0000-00-00", "9999-12-31"}), below(24),
                     below(60));
}

TEST_CASE("an id reads back as the key that made it") {
  CHECK(rc::check([] {
    std::vector<Column> columns;
    std::vector<size_t> places;
    Values values;
    for (int count = 1 + below(3); count > 0; --count) {
      places.push_back(columns.size());
      columns.push_back(column(*rc::gen::element(Type::integer, Type::text, Type::binary, Type::datetime)));
      values.emplace_back(some_cell(columns.back().type));
    }
    const IdWriter writer{one_of({"", "t-", "%:"}), places, table_of(columns), "America/New_York"};
    Buffer id;
    writer.write(cells(values), id);
    RC_ASSERT(!id.empty() && id.size() <= 512U);
    const IdKey key = writer.key_of(id.view());
    if (id.view().starts_with("sha256:")) {
      RC_ASSERT(key.kind == IdKey::Kind::opaque);
    } else {
      RC_ASSERT(Values(key.values.begin(), key.values.end()) == values);
    }
  }));
}

// The model counts in hundredths, and has 0, 1 and 2 for FALSE, NULL and TRUE.
using Amount = std::optional<int>;

struct Modelled {
  std::string text;
  int truth;
};

Amount some_amount() { return below(5) == 0 ? Amount{} : (below(9) - 4) * 75; }

std::string spelled(int amount) {
  return fmt::format("{}{}{}.{:02}{}", amount < 0 ? "-" : "", made_of({"0"}, 1), std::abs(amount) / 100,
                     std::abs(amount) % 100, made_of({"0"}, 1));
}

Modelled some_predicate(const std::vector<Amount>& row) {
  std::array<std::string, 3> texts;
  std::array<Amount, 3> amounts;
  for (size_t at = 0; at < texts.size(); ++at) {
    const int place = below(4);
    const Amount amount = amounts[at] = place < 2 ? row[place] : some_amount();
    const std::string literal = amount ? spelled(*amount) : "NULL";
    texts[at] = place < 2 ? std::string(1, "ab"[place]) : literal;
  }
  const auto test = [&](size_t other, auto holds) {
    return amounts[0] && amounts[other] ? 2 * holds(amounts[0], amounts[other]) : 1;
  };
  const std::string list = fmt::format("IN ({}, {})", texts[1], texts[2]);
  const int listed = std::max(test(1, std::equal_to{}), test(2, std::equal_to{}));
  const std::vector<Modelled> choices{
      {"= " + texts[1], test(1, std::equal_to{})},
      {"<> " + texts[1], test(1, std::not_equal_to{})},
      {"< " + texts[1], test(1, std::less{})},
      {"> " + texts[1], test(1, std::greater{})},
      {"IS NULL", amounts[0] ? 0 : 2},
      {list, listed},
      {"NOT " + list, 2 - listed},
      {fmt::format("BETWEEN {} AND {}", texts[1], texts[2]),
       std::min(test(1, std::greater_equal{}), test(2, std::less_equal{}))},
  };
  const Modelled& choice = choices[below(static_cast<int>(choices.size()))];
  return {texts[0] + " " + choice.text, choice.truth};
}

Modelled some_condition(const std::vector<Amount>& row, int depth) {
  if (depth == 0) return some_predicate(row);
  const Modelled a = some_condition(row, below(depth));
  const Modelled b = some_condition(row, below(depth));
  const Modelled c = some_predicate(row);
  if (below(2) == 0)
    return {fmt::format("({} OR {} AND {})", a.text, b.text, c.text), std::max(a.truth, std::min(b.truth, c.truth))};
  return {fmt::format("(NOT {} AND {} OR {})", a.text, b.text, c.text),
          std::max(std::min(2 - a.truth, b.truth), c.truth)};
}

TEST_CASE("where agrees with a naive model") {
  const Table table = table_of({named("a", column(Type::decimal)), named("b", column(Type::decimal))});
  CHECK(rc::check([&] {
    const std::vector<Amount> row{some_amount(), some_amount()};
    Values values;
    for (const Amount& amount : row) values.push_back(amount ? std::optional{spelled(*amount)} : std::nullopt);
    const Modelled model = some_condition(row, below(4));
    RC_LOG() << model.text;
    RC_ASSERT(Filter(model.text, table, {}).matches(cells(values)) == (model.truth == 2));
    RC_ASSERT(Filter("NOT " + model.text, table, {}).matches(cells(values)) == (model.truth == 0));
  }));
}

}  // namespace
}  // namespace tailrace::test
