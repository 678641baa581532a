#include "lib/config/read_rules.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>
#include <sstream>

#include "lib/base/digest.hpp"
#include "lib/config/schedule.hpp"
#include "lib/config/values.hpp"
#include "lib/config/wildcards.hpp"

namespace tailrace::config {
namespace {

constexpr int kMaxEmbedDepth = 16;

NameMatcher compile_pattern(const std::string& text) {
  auto pattern = std::make_shared<const RE2>(text, RE2::Quiet);
  if (!pattern->ok())
    throw SetupError{"is no pattern: " + pattern->error(), "write it in RE2's syntax, as in \"orders_.*\""};
  return {text, std::move(pattern)};
}

// Reads either `key` or `key`_pattern.
NameMatcher read_matcher(const Section& rule, const std::string& key, const std::string& fallback) {
  const auto pattern_key = key + "_pattern";
  rule.at_most_one_of({key, pattern_key});
  if (rule.has(pattern_key)) return rule.parsed(pattern_key, compile_pattern);
  return {rule.has(key) ? rule.text(key) : fallback};
}

std::vector<std::string> read_columns(const Section& section, Section::Key key) {
  auto columns = section.texts(key);
  if (columns.empty() && section.has(key) && key != "exclude")
    section.fail(key, "is empty", "name a column, or remove it");
  std::set<std::string_view> seen;
  for (const auto& column : columns) {
    if (!seen.insert(column).second) section.fail(key, fmt::format("has \"{}\" twice", column), "remove one");
  }
  return columns;
}

TableName read_table_name(const Section& section) { return {section.text("database", ""), section.text("table")}; }

JoinColumns read_on(const Section& section) {
  const auto on = section.table("on");
  JoinColumns columns;
  for (const auto& outer : on.keys()) columns.emplace_back(outer, on.text(outer));
  if (columns.empty())
    section.fail("on", "is missing", "pair the columns, as in on = { outer_column = \"inner_column\" }");
  return columns;
}

std::vector<Ordering> read_order(const Section& embed) {
  static const RE2 term{R"((?is)\s*(\S.*?)(?:\s+(asc|desc))?\s*)"};
  std::vector<Ordering> order;
  for (const auto& text : embed.texts("order_by")) {
    std::istringstream terms{text};
    for (std::string item, column, direction; std::getline(terms, item, ',');) {
      if (!RE2::FullMatch(item, term, &column, &direction))
        embed.fail("order_by", "lacks a column", "write it as \"a DESC, b\"");
      order.push_back({std::string{trimmed(column, "`\"")}, equal_ignoring_case(direction, "desc")});
    }
  }
  return order;
}

std::string read_where(const Section& section) { return section.has("where") ? section.text("where") : ""; }

Embed read_embed(const Section& section, int depth);

Shape read_shape(const Section& section, int depth) {
  section.at_most_one_of({"columns", "exclude"});
  Shape shape{.origin = section.origin(),
              .columns = read_columns(section, "columns"),
              .exclude = read_columns(section, "exclude"),
              .fields = read_fields(section.table("fields")),
              .where = read_where(section),
              .where_sql = section.has("where_sql") ? read_sql(section, "where_sql") : "",
              .computed = read_computed(section.table("computed"))};
  if (depth == kMaxEmbedDepth && section.has("embed")) {
    section.fail("embed", fmt::format("is past the limit of {} levels", kMaxEmbedDepth), "embed less deeply");
  }
  for (const auto& embed : section.tables("embed", kEmbedKeys)) shape.embeds.push_back(read_embed(embed, depth + 1));
  return shape;
}

Embed read_embed(const Section& section, int depth) {
  Embed embed{read_shape(section, depth)};
  embed.field = section.text("field");
  embed.table = read_table_name(section);
  embed.on = read_on(section);
  if (section.has("through")) {
    const auto through = section.table("through", kThroughKeys);
    embed.through = Embed::Through{read_table_name(through), read_on(through), read_where(through), through.origin()};
  }
  embed.many = section.flag("many", false);
  embed.order_by = read_order(section);
  for (const auto* key : {"columns", "exclude", "embed"}) section.at_most_one_of({key, "pluck"});
  if (section.has("pluck")) embed.pluck = section.text("pluck");
  embed.limit = section.integer("limit", embed.limit, 1, 1'000'000);
  if (section.has("limit") && !embed.many)
    section.fail("limit", "is for an array, and this embed gives one row", "set many = true, or remove it");
  embed.max_rows = section.integer("max_rows", embed.max_rows, 1, 1'000'000);
  return embed;
}

Join read_join(const Section& join) {
  join.needs("parent", "parent_id");
  join.needs("parent_id", "parent");
  if (!join.has("parent")) return {join.text("field"), join.text("name")};
  return {join.text("field"), join.text("name"), join.text("parent"), join.text("parent_id")};
}

Poll read_poll(const Section& section) {
  section.at_most_one_of({"every", "schedule"});
  section.needs("timezone", "schedule");
  section.needs("lookback", "tracking_column");
  Poll poll{section.origin()};
  poll.tracking_column = section.text("tracking_column", "");
  poll.every = section.duration("every", poll.every);
  poll.lookback = section.duration("lookback", poll.lookback, true);
  poll.reconcile_every = section.duration("reconcile_every", poll.reconcile_every, true);
  if (section.has("timezone")) poll.schedule_timezone = section.parsed("timezone", parse_timezone);
  if (section.has("schedule")) {
    section.parsed("schedule", [&](const auto& text) { return Schedule{text, poll.schedule_timezone}; });
    poll.schedule = section.text("schedule");
  }
  return poll;
}

std::string read_query(const Section& rule, const Poll& poll, bool polls) {
  const bool from_file = rule.has("query_file");
  const auto* const key = from_file ? "query_file" : "query";
  std::string query{trimmed(from_file ? rule.file_content(key) : rule.text(key), " \t\r\n;")};
  if (query.empty()) rule.fail(key, "is empty", "give a SELECT");
  for (const auto* needed : {"index", "id"}) {
    if (!rule.has(needed))
      rule.fail(key, fmt::format("has no table to take the {} from", needed), fmt::format("set {}", needed));
  }
  if (poll.tracking_column.empty() && query.find(":sql_last_value") != std::string::npos) {
    if (!polls) {
      rule.fail(
          key, "uses :sql_last_value, which is only for polling",
          "remove that condition, since tailrace finds the changed rows itself, or set mode = \"poll\" under [source]");
    }
    rule.fail(key, "uses :sql_last_value", "say which column it follows, with tracking_column under [rule.poll]");
  }
  return query;
}

std::string read_id_prefix(const Section& rule) {
  auto prefix = rule.text("id_prefix", "");
  if (std::string unknown; RE2::PartialMatch(expand_id_prefix(prefix, {}), R"((\{\w*\}))", &unknown)) {
    rule.fail("id_prefix", "holds " + unknown, "use {table} or {database}");
  }
  return prefix;
}

std::string default_database(const SourceConfig& source) {
  return source.vendor == SourceConfig::Vendor::postgresql ? "public" : source.database;
}

void read_timing(const Section& section, bool polls, Rule& rule) {
  if (section.has("poll") && !polls) section.fail("poll", "is only for polling", "set mode = \"poll\" under [source]");
  const auto poll = section.table("poll", kPollKeys);
  rule.poll = read_poll(poll);
  if (section.has("reconcile_every") && poll.has("reconcile_every"))
    poll.fail("reconcile_every", "is also set in the rule itself", "keep one of the two");
  auto& every = polls ? rule.poll.reconcile_every : rule.reconcile_every;
  every = section.duration("reconcile_every", every, true);
}

// What the rule reads: tables or a query.
void read_input(const Section& section, const SourceConfig& source, Rule& rule) {
  section.at_most_one_of({"table", "table_pattern", "query", "query_file"});
  const bool polls = source.mode == SourceConfig::Mode::poll;
  read_timing(section, polls, rule);
  rule.database = read_matcher(section, "database", default_database(source));
  rule.table = read_matcher(section, "table", "");
  section.needs("except_tables", "table_pattern");
  rule.except_tables = section.texts("except_tables");
  rule.skip_keyless = section.flag("skip_keyless", false);
  if (section.has("query") || section.has("query_file")) {
    section.at_most_one_of({"database_pattern", "query", "query_file"});
    rule.query = read_query(section, rule.poll, polls);
    // The name is a digest of all that the columns and the key depend on, so only equivalent rules share it.
    const auto identity =
        fmt::format("{}\n{}\n{}", rule.query, rule.poll.tracking_column, fmt::join(section.texts("id"), "\n"));
    if (section.has("database") && source.mode != SourceConfig::Mode::poll) rule.query_database = rule.database.text;
    rule.table.text = "query#" + sha256_hex(identity).substr(0, 8);
  } else if (rule.table.text.empty()) {
    section.fail("table", "is missing", "give table or table_pattern");
  } else if (rule.database.text.empty() && !source.host.empty()) {
    section.fail("database", "is missing", "give it here, or as the path of source.url");
  }
}

Family read_family(const Section& rule, const std::string& alias, size_t max_indices) {
  rule.needs("alias", "index");
  Family family{rule.parsed("index", [](const std::string& text) { return IndexPattern{text}; }), max_indices};
  if (has_generation_number(alias)) rule.fail("alias", "ends as the name of a generation does", "leave the number out");
  if (family.pattern.text() == alias) rule.fail("alias", "is the same as index", "remove it, or give it another name");

  family.ignore_older = rule.duration("ignore_older", family.ignore_older);
  if (rule.has("ignore_older") && !family.pattern.names_periods()) {
    rule.fail("ignore_older", "needs an index whose name tells one period",
              "give index one date, such as {created_at:%Y-%m}, with other placeholders on one side of it at most");
  }
  return family;
}

Rule read_rule(const Section& section, const SourceConfig& source) {
  Rule rule{read_shape(section, 0)};
  read_input(section, source, rule);
  const size_t max_indices = section.integer("max_indices", Family::kUsualMaxIndices, 1, 10'000);
  section.needs("max_indices", "alias");
  section.needs("ignore_older", "alias");
  if (section.has("alias")) {
    rule.index = section.parsed("alias", checked_index_name);
    rule.family = read_family(section, rule.index, max_indices);
  } else if (section.text("index", "").find('{') != std::string::npos) {
    section.fail("index", "has a placeholder, so it names many indices", "set alias to a name that spans them");
  } else if (section.has("index")) {
    rule.index = section.parsed("index", checked_index_name);
  } else if (!rule.table.pattern) {
    // A table's name may hold a star, but then it cannot be the index's name too.
    if (const auto advice = wildcard_advice(rule); advice && rule.table.text.find('*') != std::string::npos)
      section.fail("table", fmt::format("is \"{}\", which cannot name an index", rule.table.text), *advice);
    rule.index = section.parsed("table", [](const auto& table) { return checked_index_name(lower_case(table)); });
  }
  rule.id = read_columns(section, "id");
  std::ranges::transform(section.texts("sinks"), std::back_inserter(rule.sinks),
                         [](const std::string& name) { return lower_case(name); });
  if (section.has("sinks") && rule.sinks.empty())
    section.fail("sinks", "is empty", "name a sink, or remove it for all");
  rule.id_prefix = read_id_prefix(section);
  rule.routing = section.text("routing", "");
  rule.pipeline = section.text("pipeline", "");
  rule.max_delete_percent = static_cast<unsigned>(section.integer("max_delete_percent", 100, 0, 100));
  rule.ignore_deletes = section.choice("on_delete", false, {{"delete", false}, {"ignore", true}});
  rule.write_updates = section.choice("write", false, {{"index", false}, {"update", true}});
  if (rule.write_updates && !rule.pipeline.empty()) {
    section.fail("pipeline", "contradicts write = \"update\", since updates pass no pipeline", "keep one of the two");
  }
  for (const auto& watch : section.tables("watch", kWatchKeys))
    rule.watches.push_back({watch.origin(), read_table_name(watch), read_sql(watch, "ids")});
  if (section.has("mapping")) rule.mapping = read_mapping(section, "mapping");
  if (section.has("join")) {
    if (rule.index.empty()) section.fail("join", "needs one index for all the pattern's tables", "set index");
    rule.join = read_join(section.table("join", kJoinKeys));
  }
  return rule;
}

Rule rule_for_every_table(const SourceConfig& source) {
  Rule rule;
  rule.origin.file = "the rule for every table";
  rule.database.text = default_database(source);
  if (rule.database.text.empty() && !source.host.empty()) {
    throw SetupError{"the source's URL names no database, and no rule does", "end the URL with /DATABASE"};
  }
  rule.table = compile_pattern(".*");
  rule.skip_keyless = true;
  return rule;
}

}  // namespace

std::string read_sql(const Section& section, Section::Key key) {
  std::string sql{trimmed(section.text(key), " \t\r\n;")};
  if (sql.empty()) section.fail(key, "is empty", "give it some SQL");
  return sql;
}

std::vector<Rule> read_rules(const Section& file, const SourceConfig& source) {
  if (!file.has("rule")) return {rule_for_every_table(source)};
  std::vector<Rule> rules;
  for (const auto& section : file.tables("rule", kRuleKeys)) rules.push_back(read_rule(section, source));
  link_joins(rules);
  return rules;
}

}  // namespace tailrace::config
