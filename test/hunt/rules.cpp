#include "test/hunt/rules.hpp"

#include <fmt/format.h>

#include "test/hunt/queries.hpp"

namespace tailrace::test::hunt {
namespace {

// One condition, as a rule and as the server spell it.
struct Condition {
  std::string rule;
  std::string server;
};

std::string pairs(const Names& outer, const Names& inner) {
  Names equations;
  for (size_t i = 0; i < outer.size(); ++i) equations.push_back(outer[i] + " = " + inner[i]);
  return comma_list(equations);
}

class RuleWriter {
 public:
  RuleWriter(Schema& schema, Random& random, Fragments* fragments)
      : schema_(schema), random_(random), fragments_(fragments) {}

  void add_rule(const std::string& name, TableModel& table) {
    if (fragments_ != nullptr && can_be_id(table, table.key) && random_.percent(70)) {
      text_ += random_query_rule(name, table, *fragments_, random_);
      return;
    }
    line("rule", name, table.name);
    if (random_.percent(table.unique.empty() ? 15 : 60)) {
      table.key_is_needed = true;
      line("id", name,
           needed(table, table.unique.empty() ? random_.sample(table.key, table.key.size()) : Names{table.unique}));
    }
    if (random_.percent(20)) line("id_prefix", name, random_.one_of({"p-", "1", "a:"}));
    if (const auto& column = random_.pick(table.columns); !column.type->indexed.empty() && random_.percent(20))
      line("routing", name, needed(table, {column.name}));
    add_selection(name, table, 60);
  }

  const std::string& text() const { return text_; }

 private:
  void line(std::string_view part, const std::string& path, const std::string& rest) {
    text_ += fmt::format("-- @{} {} {}\n", part, path, rest);
  }

  static std::string needed(TableModel& table, const Names& names) {
    for (const auto& name : names) table.column(name).is_needed = true;
    return comma_list(names);
  }

  void add_selection(const std::string& path, TableModel& table, size_t embed_chance) {
    if (random_.percent(30)) {
      const auto names = random_.sample(table.column_names(), random_.between(1, table.columns.size() - 1));
      line(random_.one_of({"columns", "exclude"}), path, needed(table, names));
    }
    if (random_.percent(35)) {
      const auto where = condition(table);
      line("where", path, where.rule == where.server ? where.rule : where.rule + " -- " + where.server);
    }
    if (fragments_ != nullptr) add_expressions(path, table);
    for (; random_.percent(embed_chance); embed_chance /= 2) add_embed(path, table, embed_chance / 3);
  }

  void add_expressions(const std::string& path, TableModel& table) {
    for (size_t chance = 80; random_.percent(chance); chance /= 3) {
      fragments_->begin(2, false, false);
      const auto field = fragments_->new_name('k');
      line("computed", path, field + ' ' + fragments_->value(table, table.name));
    }
    if (random_.percent(60)) return;
    fragments_->begin(2, false, false);
    line("where_sql", path, fragments_->condition(table, table.name));
  }

  void add_embed(const std::string& path, TableModel& outer, size_t embed_chance) {
    struct Choice {
      TableModel* table;
      std::string on;
      bool many;
      std::string through;
    };
    std::vector<Choice> choices;
    for (const auto& up : outer.references)
      choices.push_back({&schema_.table(up.parent), pairs(up.own, up.theirs), false});
    for (auto& child : schema_.tables()) {
      for (const auto& down : child.references) {
        if (down.parent != outer.name) continue;
        choices.push_back({&child, pairs(down.theirs, down.own), true});
        for (const auto& onward : child.references) {
          if (&onward == &down) continue;
          choices.push_back({&schema_.table(onward.parent), pairs(onward.own, onward.theirs), true,
                             child.name + ' ' + pairs(down.theirs, down.own)});
        }
      }
    }
    if (choices.empty()) return;
    const auto& choice = random_.pick(choices);
    const auto field = fmt::format("e{}", ++embeds_made_);
    line(choice.many ? "many" : "one", path, fmt::format("{} {} {}", field, choice.table->name, choice.on));
    if (!choice.through.empty()) line("through", path + '.' + field, choice.through);
    if (const auto& column = random_.pick(choice.table->columns);
        !column.type->indexed.empty() && choice.many && random_.percent(25))
      line("order_by", path + '.' + field, needed(*choice.table, {column.name}) + random_.one_of({"", " DESC"}));
    add_selection(path + '.' + field, *choice.table, embed_chance);
  }

  Condition condition(TableModel& table) {
    if (random_.percent(75)) return comparison(random_.pick(table.columns));
    const auto left = condition(table);
    const auto right = comparison(random_.pick(table.columns));
    const auto form = random_.one_of({"({} AND {})", "({} OR {})", "NOT ({} AND {})"});
    return {fmt::format(fmt::runtime(form), left.rule, right.rule),
            fmt::format(fmt::runtime(form), left.server, right.server)};
  }

  Condition comparison(Column& column) {
    column.is_needed = true;
    if (column.type->compared.empty() || (column.nullable && random_.percent(20))) {
      const auto test = column.name + random_.one_of({" IS NULL", " IS NOT NULL", " IS NOT NULL"});
      return {test, test};
    }
    const auto form = random_.one_of({"{0} = {1}", "{0} <> {1}", "{0} < {1}", "{0} >= {1}", "{0} IN ({1}, {2})",
                                      "{0} NOT IN ({1}, {2})", "{0} NOT BETWEEN {1} AND {2}"});
    const auto& first = random_.pick(column.values);
    const auto& second = random_.pick(column.values);
    const auto compared = [&](const std::string& sql) { return replace_all(column.type->compared, "{}", sql); };
    return {fmt::format(fmt::runtime(form), column.name, first, second),
            fmt::format(fmt::runtime(form), compared(column.name), compared(column.sql(first)),
                        compared(column.sql(second)))};
  }

  Schema& schema_;
  Random& random_;
  Fragments* fragments_;
  std::string text_;
  int embeds_made_ = 0;
};

}  // namespace

std::string random_rules(Schema& schema, Random& random, size_t count, Fragments* fragments) {
  RuleWriter writer(schema, random, fragments);
  auto& tables = schema.tables();
  const auto first = random.below(tables.size());
  for (size_t i = 0; i < count; ++i) writer.add_rule(fmt::format("r{}", i + 1), tables[(first + i) % tables.size()]);
  return (fragments != nullptr ? fragments->views() : "") + writer.text();
}

}  // namespace tailrace::test::hunt
