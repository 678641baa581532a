#include "test/hunt/fragments.hpp"

#include <fmt/format.h>

#include <utility>

namespace tailrace::test::hunt {

Names qualified(const std::string& alias, const Names& names) {
  Names result;
  for (const auto& name : names) result.push_back(fmt::format("{}.{}", alias, name));
  return result;
}

std::string Body::value() const { return fmt::to_string(fmt::join(values, " + ")); }

std::string Body::clauses() const {
  auto text = fmt::format("FROM {}", fmt::join(Names{first} + joins, " "));
  return conditions.empty() ? text : fmt::format("{} WHERE {}", text, fmt::join(conditions, " AND "));
}

void Fragments::begin(size_t tables, bool in_view, bool has_ctes) {
  tables_left_ = tables;
  in_view_ = in_view;
  has_ctes_ = has_ctes && dialect_.has_ctes_and_windows;
  ctes_.clear();
}

void Fragments::add_view(const std::string& name, const Names& lines) {
  views_ += fmt::format("CREATE VIEW {} AS\n  {}\n;\n", name, fmt::join(lines, "\n  "));
}

std::string Fragments::digest(const std::string& column) const {
  return fmt::format("COALESCE({}, 7)", replace_all(dialect_.digest, "{}", column));
}

std::string Fragments::any_digest(TableModel& table, const std::string& alias) {
  auto& column = random_.pick(table.columns);
  column.is_needed = true;
  return digest(alias + '.' + column.name);
}

std::optional<Fragments::Relation> Fragments::relation(TableModel& table) {
  if (tables_left_ == 0) return std::nullopt;
  --tables_left_;
  std::vector<Relation> choices;
  for (const auto& up : table.references) {
    auto& parent = schema_.table(up.parent);
    const bool same_types = std::ranges::equal(up.own, up.theirs, [&](const auto& own, const auto& theirs) {
      return table.column(own).type == parent.column(theirs).type;
    });
    choices.push_back({&parent, up.own, up.theirs, same_types && up.theirs == parent.key});
  }
  for (auto& child : schema_.tables()) {
    for (const auto& down : child.references) {
      if (down.parent == table.name) choices.push_back({&child, down.theirs, down.own});
    }
  }
  if (!choices.empty() && random_.percent(85)) return random_.pick(choices);
  auto& column = random_.pick(table.columns);
  if (column.type->indexed.empty()) return std::nullopt;
  column.is_needed = true;
  return Relation{&table, {column.name}, {column.name}};
}

// Those that are not plain only look like links.
std::string Fragments::equalities(const Relation& relation, const std::string& outer, const std::string& inner,
                                  bool is_plain) {
  Names parts;
  for (size_t i = 0; i < relation.outer.size(); ++i) {
    auto form = random_.one_of({"{0} = {1}", "{1} = {0}"});
    if (!is_plain) form = random_.one_of({"({0} = {1} OR {1} IS NULL)", "({0} = {1}) IS NOT TRUE", "NOT {0} = {1}"});
    parts.push_back(fmt::format(fmt::runtime(form), outer + '.' + relation.outer[i], inner + '.' + relation.inner[i]));
  }
  return fmt::to_string(fmt::join(parts, " AND "));
}

// The table, or a query that has these of its columns and a value named w.
Fragments::Item Fragments::item(TableModel& table, const Names& columns, const std::string& alias, bool may_repeat) {
  if (tables_left_ == 0 || random_.percent(55)) return {table.name + ' ' + alias, any_digest(table, alias)};
  const auto value = fmt::format("COALESCE({}.w, 5)", alias);
  if (random_.percent(25)) {
    const bool was_in_view = std::exchange(in_view_, true);
    const bool had_ctes = std::exchange(has_ctes_, false);
    const auto view = new_name('v');
    add_view(view, {select(table, columns, may_repeat)});
    in_view_ = was_in_view;
    has_ctes_ = had_ctes;
    return {view + ' ' + alias, value};
  }
  const auto query = select(table, columns, may_repeat);
  if (!has_ctes_ || random_.percent(60)) return {fmt::format("({}) {}", query, alias), value};
  const auto cte = new_name('q');
  ctes_.push_back(fmt::format("{} AS ({})", cte, query));
  return {cte + ' ' + alias, random_.percent(15) ? fmt::format("{} + (SELECT COUNT(*) FROM {})", value, cte) : value};
}

std::string Fragments::select(TableModel& table, const Names& columns, bool may_repeat) {
  const auto roll = random_.below(100);
  const bool groups = roll < 30;
  const auto rows = body(table, columns, may_repeat || groups);
  const auto own = qualified(rows.alias, columns);
  const auto digests = [&](const Body& of) {
    Names all;
    for (const auto& column : qualified(of.alias, columns))
      all.push_back(fmt::format("{} * {}", digest(column), all.size() + 2));
    return all;
  };
  const auto plain = [&](const Body& of) {
    return fmt::format("{}, {} + {} AS w {}", comma_list(qualified(of.alias, columns)), of.value(),
                       fmt::join(digests(of), " + "), of.clauses());
  };
  if (groups) {
    return fmt::format("SELECT {}, SUM({}) AS w {} GROUP BY {}", comma_list(own), rows.value(), rows.clauses(),
                       comma_list(own + digests(rows)));
  }
  if (roll < 40) return "SELECT DISTINCT " + plain(rows);
  if (roll < 45) return fmt::format("SELECT {} ORDER BY w LIMIT 4", plain(rows));
  if (roll < 60 && dialect_.has_ctes_and_windows) {
    const auto partition = random_.percent(85) ? "PARTITION BY " + random_.pick(own) : "";
    return fmt::format("SELECT {}, SUM({}) OVER ({}) AS w {}", comma_list(own), rows.value(), partition,
                       rows.clauses());
  }
  if (roll < 85 && may_repeat) {
    if (tables_left_ > 0) --tables_left_;
    const auto other = body(table, columns, true);
    return fmt::format("SELECT {} {} SELECT {}", plain(rows), random_.pick(dialect_.set_operators), plain(other));
  }
  if (in_view_ || random_.percent(50)) return "SELECT " + plain(rows);
  return fmt::format("SELECT * FROM (SELECT {}) {}", plain(rows), new_name('a'));
}

Body Fragments::body(TableModel& table, const Names& columns, bool may_repeat) {
  std::vector<Relation> relations;
  Names needed = columns;
  for (size_t chance = 75; random_.percent(chance); chance -= 25) {
    const auto next = relation(table);
    if (!next) break;
    relations.push_back(*next);
    needed = needed + next->outer;
  }
  std::ranges::sort(needed);
  needed.erase(std::unique(needed.begin(), needed.end()), needed.end());

  Body body{new_name('a')};
  const auto first = item(table, needed, body.alias, may_repeat);
  body.first = first.sql;
  body.values = {first.value};
  if (random_.percent(20)) body.conditions.push_back(fmt::format("({}) % 4 <> 0", first.value));
  for (const auto& each : relations) {
    const auto roll = random_.below(100);
    if (roll < 20) {
      body.values.push_back(scalar(each, body.alias));
    } else if (roll < 35) {
      body.conditions.push_back(predicate(each, body.alias));
    } else if (roll < 42 && dialect_.has_lateral) {
      const auto inner = correlated(each, body.alias);
      const auto alias = new_name('a');
      body.joins.push_back(
          fmt::format("LEFT JOIN LATERAL (SELECT SUM({}) AS w {}) {} ON TRUE", inner.value(), inner.clauses(), alias));
      body.values.push_back(fmt::format("COALESCE({}.w, 5)", alias));
    } else {
      add_join(body, each, may_repeat);
    }
  }
  return body;
}

void Fragments::add_join(Body& outer, const Relation& relation, bool may_repeat) {
  if (!may_repeat && !relation.is_to_one) return outer.values.push_back(scalar(relation, outer.alias));
  const auto inner = body(*relation.table, relation.inner, may_repeat);
  const bool is_plain = !may_repeat || random_.percent(94);
  Names on{equalities(relation, outer.alias, inner.alias, is_plain)};
  auto kind = random_.one_of({"JOIN", "LEFT JOIN", "LEFT JOIN"});
  if (may_repeat && random_.percent(8)) kind = "RIGHT JOIN";
  if (may_repeat && random_.percent(4) && dialect_.has_full_joins && is_plain) kind = "FULL JOIN";
  if (random_.percent(12) && kind != "FULL JOIN") {
    outer.conditions.push_back(std::exchange(on[0], "TRUE"));
  } else if (kind == "LEFT JOIN" && random_.percent(8)) {
    outer.conditions.push_back(fmt::format("{}.{} IS NULL", inner.alias, relation.inner[0]));
  }
  const bool in_brackets = !inner.joins.empty() && random_.percent(40);
  const auto right = in_brackets ? fmt::format("({} {})", inner.first, fmt::join(inner.joins, " ")) : inner.first;
  if (in_brackets || inner.joins.empty()) {
    on = on + inner.conditions;
  } else {
    outer.conditions = outer.conditions + inner.conditions;
  }
  outer.joins.push_back(fmt::format("{} {} ON {}", kind, right, fmt::join(on, " AND ")));
  if (!in_brackets) outer.joins = outer.joins + inner.joins;
  outer.values = outer.values + inner.values;
}

Body Fragments::correlated(const Relation& relation, const std::string& outer) {
  auto inner = body(*relation.table, relation.inner, true);
  if (random_.percent(95)) inner.conditions.push_back(equalities(relation, outer, inner.alias, random_.percent(94)));
  return inner;
}

std::string Fragments::scalar(const Relation& relation, const std::string& outer) {
  const auto inner = correlated(relation, outer);
  const auto form =
      random_.one_of({"COALESCE((SELECT SUM({0}) {1}), 3)", "COALESCE((SELECT {0} {1} ORDER BY 1 LIMIT 1), 3)",
                      "(SELECT COUNT(*) {1})", "CASE WHEN EXISTS (SELECT 1 {1}) THEN 1 ELSE 0 END"});
  return fmt::format(fmt::runtime(form), inner.value(), inner.clauses());
}

std::string Fragments::predicate(const Relation& relation, const std::string& outer) {
  if (random_.percent(55)) {
    const auto test = random_.one_of({"EXISTS", "NOT EXISTS"});
    return fmt::format("{} (SELECT 1 {})", test, correlated(relation, outer).clauses());
  }
  const auto inner = body(*relation.table, relation.inner, true);
  return fmt::format("({}) {} (SELECT {} {})", comma_list(qualified(outer, relation.outer)),
                     random_.one_of({"IN", "IN", "IN", "NOT IN"}), comma_list(qualified(inner.alias, relation.inner)),
                     inner.clauses());
}

std::string Fragments::value(TableModel& table, const std::string& alias) {
  const auto related = random_.percent(80) ? relation(table) : std::nullopt;
  return related ? scalar(*related, alias) : any_digest(table, alias);
}

std::string Fragments::condition(TableModel& table, const std::string& alias) {
  const auto related = random_.percent(80) ? relation(table) : std::nullopt;
  return related ? predicate(*related, alias) : any_digest(table, alias) + " % 4 <> 0";
}

}  // namespace tailrace::test::hunt
