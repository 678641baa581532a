#include "test/hunt/scenario.hpp"

#include <map>
#include <stdexcept>

namespace tailrace::test::hunt {
namespace {

constexpr std::string_view kDirective = "-- @";

// Removes the text up to the separator, and returns it.
std::string take(std::string& text, std::string_view separator = " ") {
  const auto end = text.find(separator);
  auto first = text.substr(0, end);
  text.erase(0, end == std::string::npos ? end : end + separator.size());
  return first;
}

// "TABLE OUTER = INNER, OUTER = INNER"
Join parse_join(std::string text) {
  Join join{take(text)};
  for (auto pair : split_list(text)) {
    join.outer.push_back(take(pair, " = "));
    join.inner.push_back(pair);
  }
  return join;
}

// The path is a rule's name, and then those of embeds: "r1.e1.e2".
Selection& find_selection(std::vector<Selection>& among, std::string path) {
  const auto name = take(path, ".");
  const auto found = std::ranges::find(among, name, &Selection::name);
  if (found == among.end()) throw std::invalid_argument("the scenario has no rule or embed named " + name);
  return path.empty() ? *found : find_selection(found->embeds, path);
}

void set_part(Selection& selection, const std::string& part, std::string text) {
  if (part == "one" || part == "many") {
    const auto field = take(text);
    selection.embeds.push_back({.name = field, .join = parse_join(text), .many = part == "many"});
  } else if (part == "through") {
    selection.through = parse_join(text);
  } else if (part == "where") {
    selection.where = take(text, " -- ");
    selection.server_where = text.empty() ? selection.where : text;
  } else if (part == "query") {
    selection.query += text + '\n';
  } else if (part == "computed") {
    const auto field = take(text);
    selection.computed.emplace_back(field, text);
  } else if (part == "where_sql") {
    selection.where_sql = text;
  } else if (part == "order_by") {
    selection.order_by = text;
  } else if (part == "columns") {
    selection.columns = split_list(text);
  } else if (part == "exclude") {
    selection.exclude = split_list(text);
  } else if (part == "id") {
    selection.id = split_list(text);
  } else if (part == "id_prefix") {
    selection.id_prefix = text;
  } else if (part == "routing") {
    selection.routing = text;
  } else {
    throw std::invalid_argument("a scenario can have no line @" + part);
  }
}

void apply_directive(Scenario& scenario, std::string text, size_t entry) {
  using enum Step::Kind;
  static const std::map<std::string, Step::Kind> steps{
      {"install", install}, {"sync", sync},     {"changes", sync}, {"start", start},     {"stop", stop}, {"kill", kill},
      {"verify", verify},   {"repair", repair}, {"skip", skip},    {"reindex", reindex}, {"dump", dump}};
  const auto name = take(text);
  if (const auto step = steps.find(name); step != steps.end()) {
    scenario.steps.push_back({step->second, text, entry});
  } else if (name == "server") {
    scenario.server_flags = scenario.server_flags + split(text, ' ');
  } else if (name == "session") {
    scenario.session += text + '\n';
  } else if (name == "tolerate") {
    scenario.tolerates_errors |= contains(text, "errors");
    scenario.tolerates_refusals |= contains(text, "refusals");
  } else if (name == "logical") {
    scenario.is_logical = true;
  } else if (name == "tables") {
    for (const auto& table : split(text, ' ')) scenario.rules.push_back({table, {table}});
  } else if (name == "rule") {
    const auto index = take(text);
    scenario.rules.push_back({index, {text}});
  } else if (name != "tags" && name != "rows" && name != "rereads") {
    auto& selection = find_selection(scenario.rules, take(text));
    set_part(selection, name, text);
  }
}

}  // namespace

Script read_script(std::string_view text) {
  Script script;
  bool in_statement = false;
  for (const auto& line : split(text, '\n')) {
    if (in_statement) {
      script.back() += '\n' + line;
    } else if (line.starts_with(kDirective) || (!line.empty() && !line.starts_with("--"))) {
      script.push_back(line);
    } else {
      continue;
    }
    in_statement = !line.starts_with(kDirective) && !line.ends_with(';');
  }
  return script;
}

std::string write_script(const Script& script) {
  std::string text;
  for (const auto& entry : script) text += entry + '\n';
  return text;
}

Names split_list(std::string_view list) {
  Names items(list.empty() ? 0 : 1);
  bool quoted = false;
  int depth = 0;
  for (const char c : list) {
    if (c == '\'') quoted = !quoted;
    if (!quoted && c == '(') ++depth;
    if (!quoted && c == ')') --depth;
    if (!quoted && depth == 0 && c == ',') {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  return items;
}

Scenario::Scenario(const Script& script) {
  for (size_t at = 0; at < script.size(); ++at) {
    if (script[at].starts_with(kDirective)) {
      apply_directive(*this, script[at].substr(kDirective.size()), at);
      continue;
    }
    if (steps.empty() || steps.back().kind != Step::Kind::sql) steps.emplace_back();
    steps.back().text += script[at] + '\n';
    steps.back().last_entry = at;
  }
  if (rules.empty()) rules.push_back({"t", {"t"}});
  for (const auto kind : {Step::Kind::sync, Step::Kind::verify}) steps.push_back({kind, "", script.size()});
}

}  // namespace tailrace::test::hunt
