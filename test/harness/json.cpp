#include "test/harness/json.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <cmath>

namespace tailrace::test {
namespace {

using Kind = Json::Kind;

Json read_value(simdjson::ondemand::value value) {
  using Type = simdjson::ondemand::json_type;
  const Type type = value.type();
  if (type == Type::string) return {Kind::string, std::string(value.get_string().value())};
  if (type == Type::array) {
    Json array{Kind::array};
    for (auto item : value.get_array()) array.items.push_back(read_value(item.value()));
    return array;
  }
  if (type == Type::object) {
    Json object{Kind::object};
    for (auto member : value.get_object()) {
      std::string key(member.unescaped_key().value());
      object.items.emplace_back(read_value(member.value().value())).key = std::move(key);
    }
    return object;
  }
  const auto token = value.raw_json_token();
  const auto kind = type == Type::number ? Kind::number : type == Type::boolean ? Kind::boolean : Kind::null;
  return {kind, std::string(token.substr(0, token.find_first_of(" \t\r\n")))};
}

std::string quote_json(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += static_cast<unsigned char>(c) < ' ' ? fmt::format("\\u{:04x}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

bool same_number(const Json& want, const Json& got) {
  const double wanted = std::strtod(want.text.c_str(), nullptr);
  const double found = std::strtod(got.text.c_str(), nullptr);
  switch (want.precision) {
    case Json::Precision::digits: return want.text == got.text;
    case Json::Precision::as_double: return wanted == found;
    case Json::Precision::as_float: return static_cast<float>(wanted) == std::strtof(got.text.c_str(), nullptr);
    case Json::Precision::six_digits: return std::abs(wanted - found) <= 1e-5 * std::abs(wanted);
    case Json::Precision::value: break;
  }
  return std::strtold(want.text.c_str(), nullptr) == std::strtold(got.text.c_str(), nullptr);
}

}  // namespace

Json Json::parse(std::string_view text) {
  try {
    simdjson::ondemand::parser parser;
    // Inside an array, a lone scalar is read like any other value.
    const simdjson::padded_string padded(fmt::format("[{}]", text));
    simdjson::ondemand::document document = parser.iterate(padded);
    return std::move(read_value(document.get_value()).items.at(0));
  } catch (const std::exception& error) {
    throw std::runtime_error(fmt::format("not JSON ({}): {:.300}", error.what(), text));
  }
}

const Json& Json::operator[](std::string_view name) const {
  static const Json absent;
  const auto found = std::ranges::find(items, name, &Json::key);
  return found == items.end() ? absent : *found;
}

void Json::set(const std::string& name, Json value) {
  std::erase_if(items, [&](const Json& member) { return member.key == name; });
  if (value.present()) items.emplace_back(std::move(value)).key = name;
}

std::string Json::dump() const {
  if (kind == Kind::absent) return "nothing";
  if (kind == Kind::string) return quote_json(text);
  if (kind != Kind::array && kind != Kind::object) return text;
  std::string inside;
  for (const auto& item : items) {
    if (!inside.empty()) inside += ',';
    if (kind == Kind::object) inside += quote_json(item.key) + ':';
    inside += item.dump();
  }
  return kind == Kind::array ? '[' + inside + ']' : '{' + inside + '}';
}

std::string difference(const Json& want, const Json& got, const std::string& path) {
  const auto mismatch = [&] { return fmt::format("{}: want {:.200}, got {:.200}", path, want.dump(), got.dump()); };
  if (want.kind != got.kind) return mismatch();
  if (want.kind == Kind::object) {
    for (const auto* side : {&want, &got}) {
      for (const auto& member : side->items) {
        if (side == &got && want[member.key].present()) continue;
        auto found = difference(want[member.key], got[member.key], path + '.' + member.key);
        if (!found.empty()) return found;
      }
    }
    return {};
  }
  if (want.items.size() != got.items.size()) return mismatch();
  for (size_t i = 0; i < want.items.size(); ++i) {
    auto found = difference(want.items[i], got.items[i], fmt::format("{}[{}]", path, i));
    if (!found.empty()) return found;
  }
  return (want.kind == Kind::number ? same_number(want, got) : want.text == got.text) ? "" : mismatch();
}

}  // namespace tailrace::test
