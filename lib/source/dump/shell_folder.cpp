// The layout of MySQL Shell: `@.json`, `shop@item.json`, `shop@item.sql`, `shop@item@@0.tsv.zst` and `@.done.json`.
#include <fmt/core.h>

#include <boost/json/parse.hpp>

#include "lib/base/json.hpp"
#include "lib/source/dump/folder.hpp"

namespace tailrace::dump {
namespace {

using boost::json::value;

value read_description(const Folder& folder, const std::string& name) {
  boost::json::error_code error;
  value parsed = boost::json::parse(folder.read(name), error, {}, {.allow_invalid_utf8 = true});
  if (error || !parsed.is_object()) throw folder.incomplete(name + " is no JSON object");
  return parsed;
}

DumpPosition position_in(const value& dump) {
  // Newer versions have moved it.
  const bool is_nested = at_path(dump, "/source/binlog").is_object();
  DumpPosition position{.gtids = text_at(dump, is_nested ? "/source/binlog/gtidExecuted" : "/gtidExecuted")};
  std::erase_if(position.gtids, sql::is_space);
  boost::json::error_code error;
  position.binlog_offset =
      at_path(dump, is_nested ? "/source/binlog/position" : "/binlogPosition").to_number<uint64_t>(error);
  if (!error) position.binlog_file = text_at(dump, is_nested ? "/source/binlog/file" : "/binlogFile");
  if (position.is_set() && (at_path(dump, "/consistent") != true || at_path(dump, "/gtidExecutedInconsistent") == true))
    return {.position_flaw = "MySQL Shell did not read it under a lock"};
  return position;
}

TextFormat format_in(const value& options, const std::string& file) {
  TextFormat format;
  const auto take = [&](std::string_view pointer, std::string& setting) {
    if (at_path(options, pointer).is_string()) setting = text_at(options, pointer);
  };
  take("/fieldsTerminatedBy", format.field_end);
  take("/fieldsEnclosedBy", format.enclosure);
  take("/fieldsEscapedBy", format.escape);
  take("/linesTerminatedBy", format.line_end);
  format.charset = lower_case(text_at(options, "/defaultCharacterSet"));
  const auto* const columns = at_path(options, "/columns").if_array();
  if (columns == nullptr) return format;
  for (const value& column : *columns) {
    auto& field = format.fields.emplace_back(TextFormat::Field{text_at(column, "")});
    const value* const decoding = object_at(options, "/decodeColumns").if_contains(field.column);
    if (decoding == nullptr) continue;
    if (*decoding != "FROM_BASE64" && *decoding != "UNHEX") {
      throw SetupError{fmt::format("{} decodes {} by neither FROM_BASE64 nor UNHEX", file, field.column),
                       "import the dump as MySQL Shell wrote it"};
    }
    field.encoding = *decoding == "UNHEX" ? TextFormat::Encoding::hex : TextFormat::Encoding::base64;
  }
  return format;
}

// A chunk adds "@7" to the stem of its table or partition, and the last one adds "@@8".
std::string without_chunk_number(std::string stem) {
  const size_t mark = stem.find_last_not_of("0123456789");
  if (mark == std::string::npos || stem[mark] != '@') return stem;
  stem.resize(mark);
  if (stem.ends_with('@')) stem.pop_back();
  return stem;
}

}  // namespace

void survey_shell(const Folder& folder, Contents& contents) {
  const value dump = read_description(folder, "@.json");
  contents.position = position_in(dump);
  contents.filtered = !object_at(dump, "/options/where").empty() || !object_at(dump, "/options/partitions").empty();
  const value done = read_description(folder, "@.done.json");
  for (const auto& chunk : object_at(done, "/chunkFileBytes")) {
    const std::string name{chunk.key()};
    if (!folder.files.contains(unpacked_name(name))) throw folder.incomplete("it has no " + name);
  }

  std::map<std::string, Part> by_stem;
  for (const auto& [name, path] : folder.files) {
    if (!name.ends_with(".json") || name.starts_with("@.")) continue;
    const value table = read_description(folder, name);
    if (text_at(table, "/options/table").empty()) continue;
    const std::string stem = name.substr(0, name.rfind('.'));
    const auto definition = folder.files.find(stem + ".sql");
    if (definition == folder.files.end()) throw folder.incomplete(fmt::format("it has no {}.sql", stem));
    Part& part = by_stem[stem] = {{},
                                  contents.scripts.size(),
                                  format_in(table.at("options"), path),
                                  at_path(dump, "/tzUtc") == true ? "+00:00" : ""};
    if (part.text->charset.empty()) part.text->charset = lower_case(text_at(dump, "/defaultCharacterSet"));
    for (const auto& partition : object_at(table, "/basenames")) by_stem[text_at(partition.value(), "")] = part;
    contents.scripts.push_back({definition->second, text_at(table, "/options/schema")});
  }
  for (const auto& [name, path] : folder.files) {
    if (!name.ends_with(".tsv") && !name.ends_with(".csv") && !name.ends_with(".txt")) continue;
    const std::string stem = name.substr(0, name.rfind('.'));
    auto part = by_stem.find(stem);
    if (part == by_stem.end()) part = by_stem.find(without_chunk_number(stem));
    if (part != by_stem.end()) {
      contents.parts.emplace_back(part->second).path = path;
    } else if (stem.find('@') != std::string::npos) {
      throw folder.incomplete("no file describes the table of " + name);
    }
  }
}

}  // namespace tailrace::dump
