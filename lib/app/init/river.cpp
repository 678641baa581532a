#include "lib/app/init/river.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "lib/base/nearest.hpp"
#include "lib/config/values.hpp"

namespace tailrace::init {
namespace {

using config::Keys;
using config::Section;

const Keys kTopKeys{"my_addr",   "my_user",  "my_pass",   "es_addr",          "es_https", "es_user", "es_pass",
                    "server_id", "data_dir", "stat_addr", "skip_no_pk_table", "source",   "rule"};
const Keys kSourceKeys{"schema", "tables"};
const Keys kRuleKeys{"schema", "table", "index", "type", "id", "parent", "filter", "pipeline", "field"};

const std::map<std::string, std::string> kNeedlessKeys{
    {"my_charset", "each column is read in its own character set"},
    {"flavor", "the server says what it is"},
    {"mysqldump", "the first backfill reads the tables itself"},
    {"skip_master_data", "a backfill takes no lock"},
    {"bulk_size", "batches grow with the load, up to sink.max_batch_bytes"},
    {"flush_bulk_time", "a change is sent as soon as the sink is free"},
    {"stat_path", "metrics are at /metrics"}};

void note_unused(const Section& section, const Keys& used, std::vector<std::string>& notes) {
  for (const std::string& key : section.keys()) {
    if (std::ranges::count(used, key) > 0) continue;
    const auto reason = kNeedlessKeys.contains(key) ? kNeedlessKeys.at(key) : did_you_mean(key, used);
    notes.push_back(
        fmt::format("{} has no meaning here{}{}", section.subject(key), reason.empty() ? "" : ": ", reason));
  }
}

RiverRule rule_for_source(const Section& source, const std::string& table) {
  RiverRule rule{.schema = source.text("schema"), .table = table};
  if (table.find_first_of(R"(\.+*?()|[]{}^$)") == table.npos) return rule;
  rule.pattern = table == "*" ? ".*" : table;
  if (const RE2 compiled{rule.pattern, RE2::Quiet}; !compiled.ok()) {
    source.fail("tables", fmt::format("has {}, which is no pattern: {}", table, compiled.error()), "correct it");
  }
  return rule;
}

// "new_name,type", where either may be missing.
Field read_field(const Section& fields, const std::string& column) {
  const std::string text = fields.text(column, "");
  const size_t comma = std::min(text.find(','), text.size());
  const std::string type = lower_case(config::trimmed(text.substr(comma), ", "));
  if (!type.empty() && type != "list" && type != "date") {
    fields.fail(column, "has the unknown type " + type, "write list or date, or no type");
  }
  return {column, std::string{config::trimmed(text.substr(0, comma))},
          type.empty()     ? FieldType::natural
          : type == "list" ? FieldType::list
                           : FieldType::epoch_seconds};
}

void read_rule(const Section& section, RiverRule& rule) {
  if (const auto index = lower_case(section.text("index", "")); !index.empty()) {
    rule.index = config::about(section.subject("index"), [&] { return config::checked_index_name(index); });
  }
  rule.type = lower_case(section.text("type", ""));
  rule.parent = section.text("parent", "");
  rule.pipeline = section.text("pipeline", "");
  rule.id = section.texts("id");
  rule.filter = section.texts("filter");
  rule.fields.clear();
  const Section fields = section.table("field");
  for (const std::string& column : fields.keys()) rule.fields.push_back(read_field(fields, column));
}

}  // namespace

River::River(const std::filesystem::path& file)
    : top{config::about("the river config", [&] { return config::read_text_file(file); }), file,
          Section::Dialect::foreign} {
  const auto find = [&](const std::string& schema, const std::string& table) {
    return std::ranges::find_if(rules, [&](const auto& rule) { return rule.schema == schema && rule.table == table; });
  };
  note_unused(top, kTopKeys, unused_keys);
  for (const Section& source : top.tables("source")) {
    note_unused(source, kSourceKeys, unused_keys);
    for (const std::string& table : source.texts("tables")) {
      if (find(source.text("schema"), table) == rules.end()) rules.push_back(rule_for_source(source, table));
    }
  }
  if (rules.empty()) top.fail("source", "names no table", "give a river.toml, with schema and tables under [[source]]");

  for (const Section& section : top.tables("rule")) {
    note_unused(section, kRuleKeys, unused_keys);
    const std::string schema = section.text("schema");
    const std::string table = section.text("table");
    if (find(schema, table) == rules.end()) {
      // A rule may single out one of a pattern's tables.
      const auto covers = [&](const RiverRule& rule) {
        return rule.schema == schema && !rule.pattern.empty() && RE2::PartialMatch(table, rule.pattern);
      };
      if (std::ranges::none_of(rules, covers)) {
        section.fail("table", fmt::format("is {}.{}, which no [[source]] has", schema, table),
                     "add it to a source's tables, or remove the rule");
      }
      rules.push_back(rule_for_source(section, table));
    }
    read_rule(section, *find(schema, table));
  }
}

}  // namespace tailrace::init
