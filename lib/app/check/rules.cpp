// Checks that the rules fit the tables.
#include <fmt/format.h>

#include "lib/app/check/inspection.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/app/wiring/standalone_rules.hpp"
#include "lib/engine/reader/find_by_id.hpp"
#include "lib/engine/reader/unique_keys.hpp"
#include "lib/engine/routing/links.hpp"
#include "lib/source/clauses.hpp"
#include "lib/source/poll/last_value.hpp"
#include "lib/source/poll/tracking.hpp"

namespace tailrace::check {
namespace {

// This many ids are taken from the first rows of an index's tables, and looked up in all of those tables.
constexpr size_t kSampledIds = 2000;
constexpr size_t kMostNamedTables = 5;

std::string name_some(const std::set<TableName>& tables) {
  std::vector<std::string> names;
  for (const TableName& table : tables) {
    if (names.size() < kMostNamedTables) names.push_back(is_made_up(table) ? "a query" : table.text());
  }
  if (tables.size() > names.size()) names.push_back(fmt::format("{} more", tables.size() - names.size()));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string grant_select(const Inspection& inspection, const TableName& table) {
  return fmt::format("run GRANT SELECT ON {} TO {}", inspection.database->relation(table), inspection.account);
}

// It takes the rules one by one, so that a mistake in one does not hide a mistake in the next.
void find_tables(Inspection& inspection, Report& report) {
  Database& database = *inspection.database;
  Describer describer = describer_for(inspection.needs, database);
  const auto names = describer.list(inspection.needs.rules());
  const bool cascades = inspection.config.source.mode == SourceConfig::Mode::binlog;
  for (const Rule& rule : inspection.config.rules) {
    report.attempt([&] {
      const Config alone{.source = inspection.config.source, .rules = {rule}};
      const StandaloneRules rules{alone};
      const Catalog tables = select_tables(rules.needs, names, describer, cascades);
      if (tables.empty() && rule.table.pattern) return report.warning(nothing_matches(rule));
      require_named_tables(rules.needs, tables, {}, database);
      inspection.tables.insert(tables.begin(), tables.end());
      polling::require_tracking_columns(rules.needs, tables, alone.source.timezone);
    });
  }
}

// Any grant on a table shows its definition, so only a query tells whether it can be read.
void check_readable(const Inspection& inspection, const TableName& table, Report& report) try {
  const auto known = inspection.tables.find(table);
  if (known == inspection.tables.end() || known->second->derivation) return;
  Database& database = *inspection.database;
  database.select(select_first(database, "*", database.relation(table) + " t", 0), [](Row) {});
} catch (const SetupError& refusal) {
  report.problem(fmt::format("{} cannot be read: {}", table.text(), refusal.cause()), grant_select(inspection, table));
}

std::string create_index(const Database& database, const TableName& table, const std::vector<std::string>& columns) {
  std::vector<std::string> quoted;
  quoted.reserve(columns.size());
  for (const std::string& column : columns) quoted.push_back(database.quote(column));
  const auto name = database.quote(table.table + "_" + columns.front());
  return fmt::format("run CREATE INDEX {} ON {} ({})", name, database.relation(table), fmt::join(quoted, ", "));
}

void check_joins(const Database& database, const RoutePlan& plan, Report& report) {
  for (const UnindexedJoin& join : plan.unindexed_joins()) {
    report.warning(join.text(), create_index(database, join.table, join.columns));
  }
}

void check_tracking(const Inspection& inspection, const Rule& rule, const Table& table, Report& report) {
  if (rule.poll.reconcile_every == 0s && !rule.ignore_deletes) {
    report.warning(rule.poll.origin.at("tracking_column") + ": polling by this column sees no deleted row",
                   "unless rows are never deleted, add reconcile_every = \"1h\" beside it");
  }
  const std::string column = polling::Tracking{rule, table, inspection.layout.timezone()}.column().name;
  const auto leads = [&](const Key& key) { return key.parts.front().column == column; };
  // The indexes behind a query or a view are not known.
  if (table.derivation || std::ranges::any_of(table.keys, leads)) return;
  report.warning(fmt::format("{}: {} ({}) has no index, so each poll scans the table",
                             rule.poll.origin.at("tracking_column"), table.name.text(), column),
                 create_index(*inspection.database, table.name, {column}));
}

// It has a session of its own, because the query reads all rows and may time out. It does not wait for a replica.
void check_unique_keys(const Inspection& inspection, const RoutePlan& plan, Report& report) try {
  if (inspection.is_brief || has_enforced_key(*inspection.database, plan.table())) return;
  Config scanned = inspection.config;
  if (const auto& replica = inspection.config.source.replica) scanned.source = *replica;
  const auto database = open_database(scanned, inspection.stop);
  if (!plan.table().derivation) database->describe(plan.table().name);
  require_unique_keys(*database, plan);
} catch (const Outage& outage) {
  report.warning(fmt::format("the ids of {} were not tested for repeats: {}", plan.table().name.text(), outage.what()),
                 "run `tailrace verify`, which tests them a page at a time");
}

void bind_routes(Inspection& inspection, const Table& table, Report& report) {
  for (const Route& route : inspection.layout.routes_from(table.name)) {
    if (route.rule->skips(table)) {
      report.warning(table.name.text() + " is left out, as it has no key",
                     fmt::format("to sync it, run ALTER TABLE {} ADD PRIMARY KEY (...)",
                                 inspection.database->relation(table.name)));
      continue;
    }
    report.attempt([&] {
      RoutePlan plan{route, finder_of(inspection.tables), inspection.layout.timezone(), Binding::strict};
      check_joins(*inspection.database, plan, report);
      for (const SetupError& doubt : plan.doubts()) report.warning(doubt);
      for (const SetupError& doubt : doubts_about_sql(plan, inspection.config.source)) report.warning(doubt);
      for (const TableName& input : inputs_of(*route.rule, table.name, finder_of(inspection.tables)))
        check_readable(inspection, input, report);
      check_readable(inspection, table.name, report);
      report.attempt([&] { check_unique_keys(inspection, plan, report); });
      if (const auto doubt = polling::doubt_about_query(*route.rule, inspection.database->dialect()))
        report.warning(*doubt);
      inspection.plans[route.target->name].push_back(std::move(plan));
      if (!route.rule->poll.tracking_column.empty()) check_tracking(inspection, *route.rule, table, report);
    });
  }
}

// The binlog holds the change to the parent, but not the child rows that it cascades to.
void check_cascades(const Inspection& inspection, const Table& table, Report& report) {
  for (const ForeignKey& key : table.foreign_keys) {
    if (!key.passes_changes_on()) continue;
    const auto cascade = fmt::format("changes to {} cascade to {}", key.parent.text(), table.name.text());
    if (!inspection.tables.contains(key.parent)) {
      report.problem(fmt::format("{}, but this user cannot see {}, so some may be missed", cascade, key.parent.text()),
                     grant_select(inspection, key.parent));
    } else if (inspection.config.source.report_only) {
      report.warning(cascade + ", and with reconcile = \"report\" are only reported",
                     "remove source.reconcile, or run `tailrace verify --repair` when asked to");
    } else {
      report.fine(cascade + ", and tailrace follows them");
    }
  }
}

// Returns the tables whose ids may equal those of another table, because their prefixes do not separate them.
std::set<TableName> tables_that_can_collide(const std::list<RoutePlan>& plans) {
  std::multimap<std::string, const RoutePlan*> by_prefix;
  for (const RoutePlan& plan : plans) by_prefix.emplace(plan.document().id_prefix(), &plan);
  std::set<TableName> tables;
  for (auto one = by_prefix.begin(); one != by_prefix.end(); ++one) {
    const auto& [prefix, plan] = *one;
    for (auto other = std::next(one); other != by_prefix.end() && other->first.starts_with(prefix); ++other) {
      const bool overlaps =
          other->first == prefix || plan->document().key_of(other->first + "1").kind != IdKey::Kind::foreign;
      if (overlaps && plan->table().name != other->second->table().name) {
        tables.insert({plan->table().name, other->second->table().name});
      }
    }
  }
  return tables;
}

void check_collisions(const Inspection& inspection, const std::string& index, Report& report) {
  const auto tables = tables_that_can_collide(inspection.plans.at(index));
  if (tables.empty()) return;
  TableReader reader{connector_for(inspection.config), inspection.layout, inspection.stop};
  constexpr auto kDetail = TableReader::Detail::addresses;
  std::set<std::string> ids;
  for (const TableName& table : tables) {
    const auto page = reader.read(reader.plans(index, table), {}, {}, kDetail, kSampledIds / tables.size() + 1);
    for (const Document& document : page.documents) ids.insert(document.ref.id);
  }
  std::map<std::string, std::set<TableName>> owners;
  find_by_id(reader, index, {tables.begin(), tables.end()}, ids, kDetail, Absence::believed,
             [&](const std::vector<Document>& documents) {
               for (const Document& document : documents) {
                 if (document.wanted) owners[document.ref.id].insert(document.plan->table().name);
               }
             });
  const std::string remedy = "give each its own id_prefix, such as \"{database}-{table}-\"";
  const auto shared = std::ranges::find_if(owners, [](const auto& entry) { return entry.second.size() > 1; });
  if (shared != owners.end()) {
    report.problem(fmt::format("the ids of {} collide in {}: each has a row with the id {}", name_some(shared->second),
                               index, shared->first),
                   remedy);
  } else {
    report.warning(fmt::format("the ids of {} can collide in {}; those of their first rows do not, and `tailrace "
                               "verify` compares all",
                               name_some(tables), index),
                   "unless no two of them ever share a key, " + remedy);
  }
}

}  // namespace

void check_rules(Inspection& inspection, Report& report) {
  find_tables(inspection, report);
  for (const auto& entry : inspection.tables) {
    report.attempt([&] { bind_routes(inspection, *entry.second, report); });
    if (inspection.config.source.mode == SourceConfig::Mode::binlog) check_cascades(inspection, *entry.second, report);
  }
  for (const auto& entry : inspection.plans) {
    std::set<TableName> tables;
    for (const RoutePlan& plan : entry.second) tables.insert(plan.table().name);
    report.fine(fmt::format("{} takes the rows of {}", entry.first, name_some(tables)));
    report.attempt([&] { check_collisions(inspection, entry.first, report); });
  }
}

}  // namespace tailrace::check
