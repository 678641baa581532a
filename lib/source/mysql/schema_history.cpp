#include "lib/source/mysql/schema_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/source/survey.hpp"
#include "protocol/charset.hpp"
#include "protocol/query/derivation.hpp"
#include "protocol/sql/alteration.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::mysql {
namespace {

using Suspicion = Receiver::Suspicion;

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

// Whether the definition after the statement may decode earlier rows differently.
bool changes_definition(const sql::Effect& effect) {
  if (const auto* altered = std::get_if<sql::Altered>(&effect)) return !altered->alteration->only_adds_plain_indexes();
  return !std::holds_alternative<sql::Dml>(effect) && !std::holds_alternative<sql::RowsChanged>(effect);
}

bool is_derived(const Table& table) { return table.derivation != nullptr; }

bool reads(const Table& table, const TableName& name) {
  return is_derived(table) && table.derivation->relations.contains(name);
}

// Whether an ALTER can change the result of SQL that reads the table. The SQL's structure is that of today, and so does
// not tell whether a column that is now gone was used.
bool disturbs(const sql::AlterResult& result, const Table& before, const query::Structure& structure) {
  if (!result.dropped.empty() || !result.renamed.empty()) return true;
  const auto differs = [&](const std::string& column) {
    const auto then = before.find(column);
    const auto now = result.table.find(column);
    return !then || !now || before.columns[*then] != result.table.columns[*now] ||
           std::ranges::count(result.changed, column) > 0;
  };
  return std::ranges::any_of(structure.reads, [&](const query::Read& read) {
    return read.table == before.name && std::ranges::any_of(read.columns, differs);
  });
}

std::vector<TableName> names_of(const Catalog& tables, auto&& chosen) {
  std::vector<TableName> names;
  for (const auto& [name, table] : tables) {
    if (chosen(*table)) names.push_back(name);
  }
  return names;
}

// The tables to which a foreign key passes on changes of `parent`, for those of its keys that `counts` accepts.
std::set<TableName> children_of(const Catalog& tables, const TableName& parent, auto&& counts) {
  const auto names = names_of(tables, [&](const Table& table) {
    return std::ranges::any_of(table.foreign_keys, [&](const ForeignKey& key) {
      return key.parent == parent && key.passes_changes_on() && counts(key);
    });
  });
  return {names.begin(), names.end()};
}

}  // namespace

SchemaHistory::SchemaHistory(Session& session, Receiver& receiver, const Catalog& stored, const DumpStart& start,
                             const std::stop_token& stop)
    : receiver_{receiver}, server_{session.server()}, stop_{stop} {
  context_.mariadb = session.mariadb();
  context_.server_version = session.version();
  context_.explicit_defaults_for_timestamp = session.variable("explicit_defaults_for_timestamp") != "0";
  folds_names_ = session.variable("lower_case_table_names") != "0";

  Log log{session};
  const Position reflected = log.end();
  Describer describer = describer_for(receiver.needs(), session);
  today_ = select_tables(receiver.needs(), describer.list(receiver.needs().rules()), describer, true);
  const Position end = log.end();
  Catalog known = stored;
  for (const auto& [name, table] : today_) {
    // A dump has a table in place of each view.
    if (is_derived(*table)) known.erase(name);
    if (!is_derived(*table)) known.emplace(name, table);
  }
  auto names = names_of(known, [](const Table&) { return true; });
  std::ranges::copy(names_of(today_, is_derived), std::back_inserter(names));
  tables_ = select_tables(receiver.needs(), names, describer, true, finder_of(known));

  for (const auto& [name, table] : tables_) {
    if (!is_derived(*table) && !stored.contains(name) && start.position != end) unresolved_[name] = {reflected, end};
  }
  redefine();
  if (unresolved_.empty()) return;
  look_ahead_.emplace(
      session, start, end, [this](const binlog::Statement& statement) { note_ddl_ahead(statement); }, stop);
}

void SchemaHistory::note_ddl_ahead(const binlog::Statement& statement) {
  for (sql::Effect& effect : parse(statement)) {
    if (!changes_definition(effect)) continue;
    for (const TableName* name : names_in(effect)) {
      if (const auto found = unresolved_.find(*name); found != unresolved_.end()) found->second.has_ddl_ahead = true;
    }
  }
}

void SchemaHistory::finish_looking_ahead() {
  if (!look_ahead_) return;
  look_ahead_->finish();
  look_ahead_.reset();
  std::erase_if(unresolved_, [](const auto& entry) { return !entry.second.has_ddl_ahead; });
  rebuild();
}

void SchemaHistory::rebuild() {
  auto trusted = tables_;
  std::erase_if(trusted, [](const auto& entry) { return is_derived(*entry.second); });
  opaque_ = names_of(tables_, [](const Table& table) {
    return is_derived(table) && !table.derivation->refusal && !table.derivation->structure.hidden.empty();
  });
  named_.clear();
  next_resolved_.reset();
  for (const auto& [name, unresolved] : unresolved_) {
    trusted.erase(name);
    next_resolved_ = std::min(next_resolved_.value_or(unresolved.until), unresolved.until);
  }
  for (const auto& [name, table] : tables_) {
    for (const Rule* rule : receiver_.needs().rules_for(name)) named_.merge(inputs_of(*rule, name, finder_of(tables_)));
    for (const ForeignKey& key : table->foreign_keys) {
      if (key.passes_changes_on()) named_.insert(key.parent);
    }
  }
  trusted_ = std::make_shared<const Catalog>(std::move(trusted));
  ++version_;
}

void SchemaHistory::redefine() {
  rebuild();
  receiver_.define(tables_);
}

void SchemaHistory::resolve(const Position& position) {
  std::erase_if(unresolved_, [&](const auto& entry) { return entry.second.until <= position; });
  redefine();
}

void SchemaHistory::begin_transaction() {
  for (const TableName& name : opaque_)
    receiver_.suspect(name, Suspicion::rows, "any transaction may change a view whose definition is hidden");
}

bool SchemaHistory::matters(const TableName& name) const {
  return tables_.contains(name) || named_.contains(name) || !receiver_.needs().rules_for(name).empty();
}

TableReceiver* SchemaHistory::readable(const TableName& name) {
  return unresolved_.contains(name) ? nullptr : receiver_.table(name);
}

TableName SchemaHistory::as_stored(const TableName& name) const {
  if (!folds_names_) return name;
  if (sql::is_ascii(name.text())) return {lower_case(name.database), lower_case(name.table)};
  return Session{server_, stop_}.in_lower_case(name);
}

sql::Effects SchemaHistory::parse(const binlog::Statement& statement) const {
  Buffer converted;
  const Charset* charset = Charset::find(statement.charset);
  const bool is_converted = charset != nullptr && !charset->is_utf8() && charset->to_utf8(statement.sql, converted);
  sql::Context context = context_;
  context.database = statement.database;
  context.sql_mode = statement.sql_mode;
  sql::Effects effects = sql::parse_statement(is_converted ? converted.view() : statement.sql, context);
  // A statement that failed may have done any part of its work, and one that is bound to its session may have meant a
  // temporary table of the same name. This matters only for an ALTER: all other DDL has its tables described again.
  const bool means_what_it_says = statement.error_code == 0 && !statement.session_specific;
  for (sql::Effect& effect : effects) {
    if (const auto* altered = std::get_if<sql::Altered>(&effect); altered != nullptr && !means_what_it_says) {
      effect = sql::NotUnderstood{{altered->name}};
    }
    if (auto* dml = std::get_if<sql::Dml>(&effect)) dml->mentioned.push_back({context.database, ""});
    if (!folds_names_) continue;
    for (TableName* name : names_in(effect)) *name = as_stored(*name);
    if (auto* dropped = std::get_if<sql::DatabaseDropped>(&effect))
      dropped->database = as_stored({dropped->database, ""}).database;
  }
  return effects;
}

sql::Effects SchemaHistory::effects_of(const binlog::Statement& statement) const {
  sql::Effects effects = parse(statement);
  std::erase_if(effects, [&](sql::Effect& effect) {
    if (std::holds_alternative<sql::DatabaseDropped>(effect) || std::holds_alternative<sql::Dml>(effect)) return false;
    const auto* created = std::get_if<sql::Created>(&effect);
    if (created != nullptr && created->if_not_exists && trusted_->contains(created->name)) return true;
    return std::ranges::none_of(names_in(effect), [&](const TableName* name) { return matters(*name); });
  });
  return effects;
}

void SchemaHistory::follow(const sql::Effect& effect, const Position& position) {
  const auto replaced = [&](const std::vector<TableName>& names, const std::string& reason) {
    replace(names, reason, position);
  };
  const Overloaded cases{
      [&](const sql::Created& it) { replaced({it.name}, it.name.text() + " was created"); },
      [&](const sql::Dropped& it) { replaced({it.name}, it.name.text() + " was dropped"); },
      [&](const sql::Renamed& it) {
        replaced({it.from, it.to}, fmt::format("{} was renamed to {}", it.from.text(), it.to.text()));
      },
      [&](const sql::Redefined& it) { replaced({it.name}, it.name.text() + " was redefined"); },
      [&](const sql::NotUnderstood& it) { replaced(it.mentioned, "a DDL statement was not understood"); },
      [&](const sql::DatabaseDropped& it) {
        replaced(names_of(tables_, [&](const Table& table) { return table.name.database == it.database; }),
                 fmt::format("the database {} was dropped", it.database));
      },
      [&](const sql::Altered& it) { alter(it, position); },
      [&](const sql::RowsChanged& it) {
        receiver_.suspect(it.name, Suspicion::rows,
                          fmt::format("{} changed {} with no row events", it.reason, it.name.text()));
      },
      // Through triggers, views and routines, which our grants do not show, a statement may change tables that it does
      // not name. So all tables in the databases that it mentions are suspected.
      [&](const sql::Dml& it) {
        const auto is_near = [&](const Table& table) {
          return std::ranges::count(it.mentioned, table.name.database, &TableName::database) > 0;
        };
        for (const TableName& name : names_of(tables_, is_near)) {
          receiver_.suspect(name, Suspicion::rows_and_cascades,
                            "a client with binlog_format=STATEMENT changed rows, and logged none");
        }
      }};
  std::visit(cases, effect);
}

void SchemaHistory::alter(const sql::Altered& altered, const Position& position) {
  const TableName& name = altered.name;
  const auto reason = fmt::format("{} was altered", name.text());
  if (unresolved_.contains(name) && !changes_definition(altered)) return;
  auto result = trusted_->contains(name) ? sql::apply(altered, *tables_.at(name)) : std::nullopt;
  if (!result) return replace({name}, reason, position);
  for (ForeignKey& key : result->table.foreign_keys) key.parent = as_stored(key.parent);

  const Catalog before = tables_;
  const bool gains_parent = result->table.foreign_keys != tables_.at(name)->foreign_keys;
  tables_[name] = std::make_shared<const Table>(result->table);
  undecodable_.erase(name);
  rebuild();
  const bool binding_changed = receiver_.alter(*result);
  // The foreign keys of other tables follow a renamed column.
  const auto children = children_of(tables_, name, [&](const ForeignKey& key) {
    return std::ranges::any_of(result->renamed, [&](const auto& rename) {
      const auto is_renamed = [&](const std::string& column) { return equal_ignoring_case(column, rename.from); };
      return std::ranges::any_of(key.parent_columns, is_renamed);
    });
  });
  const bool is_read_by_sql = !names_of(tables_, [&](const Table& table) { return reads(table, name); }).empty();
  if (binding_changed || gains_parent || !children.empty() || is_read_by_sql) describe_again(children);
  suspect_children(children, reason);
  if (is_read_by_sql) suspect_derived(before, name, *result);
}

void SchemaHistory::suspect_derived(const Catalog& before, const TableName& altered, const sql::AlterResult& result) {
  const auto is_disturbed = [&](const Table& table) {
    return reads(table, altered) && disturbs(result, *before.at(altered), table.derivation->structure);
  };
  for (const TableName& name : names_of(tables_, is_disturbed))
    receiver_.suspect(name, Suspicion::rows, altered.text() + " was altered in a way that SQL can see");
}

// Their foreign keys are now those of today, so a cascade under a name that the parent had in between would be missed.
void SchemaHistory::suspect_children(const std::set<TableName>& children, const std::string& reason) {
  for (const TableName& child : children) receiver_.suspect(child, Suspicion::rows_and_cascades, reason);
}

void SchemaHistory::replace(const std::vector<TableName>& names, const std::string& reason, const Position& position) {
  std::set<TableName> stale;
  std::vector<TableName> concerned;
  std::set<TableName> children;
  for (const TableName& name : names) {
    if (!matters(name)) continue;
    concerned.push_back(name);
    undecodable_.erase(name);
    const auto its_children = children_of(tables_, name, [](const ForeignKey&) { return true; });
    children.insert(its_children.begin(), its_children.end());
    if (const auto unresolved = unresolved_.find(name);
        unresolved != unresolved_.end() && position <= unresolved->second.reflected)
      continue;
    stale.insert(name);
    // The foreign keys of its children change when a table is renamed.
    stale.insert(its_children.begin(), its_children.end());
  }
  if (!stale.empty()) describe_again(std::move(stale));
  for (const TableName& name : concerned) {
    if (!std::exchange(unresolved_.at(name).ddl_made_up_for, true)) receiver_.suspect(name, Suspicion::rows, reason);
  }
  suspect_children(children, reason);
}

// Takes today's definitions of these tables, and of any others that now matter.
void SchemaHistory::describe_again(std::set<TableName> names) {
  Session session{server_, stop_};
  Log log{session};
  const Position reflected = log.end();
  Describer describer = describer_for(receiver_.needs(), session);
  const auto find = [&](const TableName& name) {
    const auto known = finder_of(tables_)(name);
    if (known && !names.contains(name)) return is_derived(*known) ? nullptr : known;
    auto table = describer.stored(name);
    if (table || known) names.insert(name);
    return table;
  };
  auto candidates = describer.list(receiver_.needs().rules());
  for (const auto& [name, table] : tables_) candidates.push_back(name);
  const Catalog before = std::exchange(tables_, select_tables(receiver_.needs(), candidates, describer, true, find));
  const Position end = log.end();
  for (const TableName& name : names) unresolved_[name] = {reflected, end};
  redefine();
  const auto followed = receiver_.followed();
  for (const TableName& name : names) {
    // The backfill that a new table is about to get makes up for everything.
    if (tables_.contains(name) && !named_.contains(name) && !followed.contains(name))
      unresolved_[name] = {reflected, end, true, true};
  }
  receiver_.follow(tables_, Receiver::Newcomers::fill, Binding::lenient);
  // Changes from now on are routed by the new links, even those that were logged before the DDL that made them.
  for (const TableName& name : names_of(tables_, is_derived)) {
    if (before.contains(name) && *before.at(name) != *tables_.at(name))
      receiver_.suspect(name, Suspicion::rows, "the tables or views that its SQL reads have changed");
  }
}

void SchemaHistory::skip_rows(const TableName& name, const std::string& misfit, const binlog::Group& group) {
  if (!unresolved_.contains(name) && !undecodable_.contains(name)) {
    const auto before = finder_of(tables_)(name);
    describe_again({name});
    const auto after = finder_of(tables_)(name);
    if (before && after ? *before == *after : before == after) undecodable_.insert(name);
  }
  const auto unresolved = unresolved_.find(name);
  // One reconcile makes up for all that was committed by `until`, but an XA transaction may commit at any time.
  const bool shares_reconcile =
      group.xid.empty() && unresolved != unresolved_.end() && group.start <= unresolved->second.until;
  if (shares_reconcile && std::exchange(unresolved->second.rows_made_up_for, true)) return;
  receiver_.suspect(name, Suspicion::rows_and_cascades,
                    misfit.empty()
                        ? fmt::format("rows of {} were logged while its definition was not known", name.text())
                        : fmt::format("rows of {} do not fit its definition: {}", name.text(), misfit));
}

}  // namespace tailrace::mysql
