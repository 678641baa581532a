#include <fmt/core.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <boost/json/stream_parser.hpp>

#include "lib/config/read_rules.hpp"

namespace tailrace::config {

std::string read_mapping(const Section& rule, Section::Key key) {
  const auto text = rule.file_content(key);
  const auto file = rule.text(key);

  boost::json::parse_options options;
  options.max_depth = 128;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  boost::json::stream_parser parser{{}, options};
  boost::json::error_code error;
  const auto read = std::string_view{text}.substr(0, parser.write(text, error));
  if (!error) parser.finish(error);
  if (error) {
    rule.fail(key, fmt::format("is not JSON at {}:{}: {}", file, std::ranges::count(read, '\n') + 1, error.message()),
              "correct that file");
  }

  const auto body = parser.release();
  const std::string remedy = R"(write a create-index body: {"settings": {...}, "mappings": {"properties": {...}}})";
  if (!body.is_object()) rule.fail(key, fmt::format("finds no object in {}", file), remedy);
  for (const auto& part : body.get_object()) {
    const std::string_view name = part.key();
    if (name != "settings" && name != "mappings" && name != "aliases") {
      rule.fail(key, fmt::format("finds the unknown key \"{}\" at the top of {}", name, file), remedy);
    }
    if (!part.value().is_object())
      rule.fail(key, fmt::format("finds that \"{}\" in {} is no object", name, file), remedy);
  }
  return boost::json::serialize(body);
}

}  // namespace tailrace::config
