#include "lib/source/poll/queries.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/base/errors.hpp"
#include "lib/document/object_plan.hpp"
#include "lib/source/poll/query_text.hpp"
#include "lib/source/poll/tracking.hpp"

namespace tailrace::polling {
namespace {

std::string line_of_query(const Rule& rule) {
  return rule.origin.at(rule.origin.key_lines.contains("query_file") ? "query_file" : "query");
}

TableName name_of_input(const Rule& rule) { return {rule.database.text, rule.table.text}; }

Table keyed_by_id(const Rule& rule, std::vector<Column> columns) {
  Table table{name_of_input(rule), std::move(columns)};
  Key key{"PRIMARY", Key::Kind::primary};
  for (const std::string& name : rule.id) {
    Column& column = table.columns[find_column(table, name, rule.origin, "id")];
    if ((column.type == Type::enumeration || column.type == Type::set) && column.labels.empty()) {
      throw SetupError{fmt::format("{}: {} sorts by labels that a result does not tell", rule.origin.at("id"), name),
                       "select it as text, with CAST"};
    }
    column.nullable = false;
    key.parts.push_back({column.name});
  }
  table.keys.push_back(std::move(key));
  return table;
}

// A row with no id makes no document, and has no place in the order.
std::string rows_with_id(const Database& database, const Table& table, const std::string& relation) {
  std::string condition;
  for (const KeyPart& part : table.keys.front().parts)
    condition += fmt::format("{}q.{} IS NOT NULL", condition.empty() ? "" : " AND ", database.quote(part.column));
  return fmt::format("(SELECT * FROM {} q WHERE {})", relation, condition);
}

// The newline is needed because the query may end in a comment.
std::string rows_of_query(const Database& database, const Table& table, const std::string& sql) {
  return rows_with_id(database, table, "(" + sql + "\n)");
}

class Queries final : public Database {
 public:
  Queries(std::unique_ptr<Database> inner, SourceConfig::Vendor vendor, std::vector<const Rule*> rules)
      : inner_{std::move(inner)}, vendor_{vendor}, rules_{std::move(rules)} {
    std::erase_if(rules_, [](const Rule* rule) { return rule->table.pattern || rule->database.pattern; });
  }

  std::string identity() override { return inner_->identity(); }

  std::vector<TableName> list_tables() override {
    auto names = inner_->list_tables();
    for (const Rule* rule : rules_) {
      const TableName name = name_of_input(*rule);
      if (std::ranges::count(names, name) == 0 && (!rule->query.empty() || describe(name))) names.push_back(name);
    }
    return names;
  }

  std::optional<Table> describe(const TableName& name) override {
    relations_.erase(name);
    const Rule* rule = rule_of(name);
    if (rule != nullptr && !rule->query.empty()) return describe_rule_query(*rule);
    auto table = inner_->describe(name);
    return table || rule == nullptr ? table : describe_view(*rule);
  }

  std::string relation(const TableName& name) const override {
    const auto found = relations_.find(name);
    return found != relations_.end() ? found->second : inner_->relation(name);
  }

  uint64_t estimate_rows(const TableName& name) override {
    const Rule* rule = rule_of(name);
    return rule != nullptr && !rule->query.empty() ? 0 : inner_->estimate_rows(name);
  }

  bool enforces_keys(const TableName& name) const override {
    return !relations_.contains(name) && inner_->enforces_keys(name);
  }

  std::vector<Column> describe_query(const std::string& sql) override { return inner_->describe_query(sql); }
  void await_commits() override { inner_->await_commits(); }
  void select(const std::string& sql, const std::function<void(Row)>& on_row) override { inner_->select(sql, on_row); }
  void set_timeout(std::chrono::milliseconds longest_silence) override { inner_->set_timeout(longest_silence); }
  bool compares_rows() const override { return inner_->compares_rows(); }
  std::string quote(std::string_view name) const override { return inner_->quote(name); }
  std::string selection(const Column& column, const std::string& reference) const override {
    return inner_->selection(column, reference);
  }
  std::optional<std::string> literal(const Column& column, std::string_view text) const override {
    return inner_->literal(column, text);
  }
  std::optional<Equality> same_spelling(const Column& column, const std::string& reference,
                                        std::string_view text) const override {
    return inner_->same_spelling(column, reference, text);
  }
  std::optional<SortKey> sort_key(const Column& column, const std::string& reference, bool is_prefix) const override {
    return inner_->sort_key(column, reference, is_prefix);
  }
  std::string common_collation(const std::string& from, const std::string& one, const std::string& other) override {
    return inner_->common_collation(from, one, other);
  }

 private:
  const Rule* rule_of(const TableName& name) const {
    const auto found = std::ranges::find_if(rules_, [&](const Rule* rule) { return rule->matches(name); });
    return found == rules_.end() ? nullptr : *found;
  }

  // Describes the query with the first of `literals` that the server accepts for :sql_last_value.
  Table describe_with(const Rule& rule, const QueryText& text, const std::vector<std::string>& literals) {
    std::optional<SetupError> first_refusal;
    for (const std::string& literal : literals) {
      std::vector<Column> columns;
      try {
        columns = inner_->describe_query(text.with(literal));
      } catch (const SetupError& refusal) {
        if (!first_refusal) first_refusal = refusal;
        continue;
      }
      return keyed_by_id(rule, std::move(columns));
    }
    throw SetupError{fmt::format("{}: the server refuses the query: {}", line_of_query(rule), first_refusal->cause()),
                     first_refusal->remedy()};
  }

  Table describe_rule_query(const Rule& rule) {
    const QueryText text{rule.query, vendor_};
    if (text.has_parameter() && text.is_limited()) {
      throw SetupError{line_of_query(rule) + ": the query's limit would hide rows from a backfill or a reconcile",
                       "remove it, as tailrace reads in pages by itself"};
    }
    // The parameter has the tracking column's type, which only the query's result tells.
    Table table = describe_with(rule, text, {"NULL", "0", "TIMESTAMP '1970-01-01 00:00:00'"});
    std::string first;
    if (text.has_parameter()) {
      const Tracking tracking{rule, table, "UTC"};
      first = tracking.literal(*inner_, tracking.first_value());
      table = describe_with(rule, text, {first});
    }
    relations_[table.name] = rows_of_query(*inner_, table, text.without_lower_bounds(first));
    return table;
  }

  std::optional<Table> describe_view(const Rule& rule) {
    const TableName name = name_of_input(rule);
    std::vector<Column> columns;
    try {
      columns = inner_->describe_query("SELECT * FROM " + inner_->relation(name));
    } catch (const SetupError&) {
      return std::nullopt;
    }
    if (rule.id.empty()) {
      throw SetupError{fmt::format("{}: {} is a view, and so has no key", rule.origin.at("table"), name.text()),
                       "name the columns that tell its rows apart in `id`"};
    }
    Table table = keyed_by_id(rule, std::move(columns));
    relations_[name] = rows_with_id(*inner_, table, inner_->relation(name));
    return table;
  }

  const std::unique_ptr<Database> inner_;
  const SourceConfig::Vendor vendor_;
  std::vector<const Rule*> rules_;
  std::map<TableName, std::string> relations_;  // Of the queries and views that were described.
};

}  // namespace

std::unique_ptr<Database> with_queries(std::unique_ptr<Database> database, SourceConfig::Vendor vendor,
                                       std::vector<const Rule*> rules) {
  return std::make_unique<Queries>(std::move(database), vendor, std::move(rules));
}

std::string query_relation(const Database& database, SourceConfig::Vendor vendor, const Rule& rule, const Table& table,
                           std::string_view literal) {
  return rows_of_query(database, table, QueryText{rule.query, vendor}.with(literal));
}

std::optional<SetupError> doubt_about_query(const Rule& rule, SourceConfig::Vendor vendor) {
  if (QueryText{rule.query, vendor}.has_only_lower_bounds()) return std::nullopt;
  return SetupError{
      line_of_query(rule) + ": :sql_last_value starts at 0 or 1970-01-01, so rows at or below that may be left out",
      "if there can be such rows, write the condition as `column > :sql_last_value`"};
}

}  // namespace tailrace::polling
