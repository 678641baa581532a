#include "lib/source/mysql/schema_history.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/source/survey.hpp"
#include "protocol/charset.hpp"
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
  today_ = survey(receiver.needs(), session, true);
  const Position end = log.end();
  Catalog known = stored;
  known.insert(today_.begin(), today_.end());
  tables_ = select_tables(receiver.needs(), names_of(known, [](const Table&) { return true; }), finder_of(known), true);

  const auto unknown = names_of(tables_, [&](const Table& table) { return !stored.contains(table.name); });
  if (!unknown.empty() && start.position != end) {
    const auto changed = look_ahead(start, end);
    for (const TableName& name : unknown) {
      if (changed.contains(name)) unresolved_[name] = {reflected, end};
    }
  }
  redefine();
}

std::set<TableName> SchemaHistory::look_ahead(const DumpStart& start, const Position& end) {
  struct DdlFinder : binlog::Handler {
    explicit DdlFinder(const SchemaHistory& owner) : schemas{owner} {}
    void statement(const binlog::Statement& statement) override {
      for (sql::Effect& effect : schemas.parse(statement)) {
        if (!changes_definition(effect)) continue;
        for (const TableName* name : names_in(effect)) {
          if (schemas.tables_.contains(*name)) changed.insert(*name);
        }
      }
    }
    const SchemaHistory& schemas;
    std::set<TableName> changed;
  } finder{*this};
  EventStream stream{server_, start, std::nullopt, finder, stop_};
  while (stream.advance() && stream.decoder().position() < end) {
  }
  // A stream that starts by GTID may skip to the end silently. Any other stream that ends early was cut off.
  if (!start.after && stream.decoder().position() < end) throw Outage{"the server ended the binlog early"};
  return std::move(finder.changed);
}

void SchemaHistory::rebuild() {
  auto trusted = tables_;
  named_.clear();
  next_resolved_.reset();
  for (const auto& [name, unresolved] : unresolved_) {
    trusted.erase(name);
    next_resolved_ = std::min(next_resolved_.value_or(unresolved.until), unresolved.until);
  }
  for (const auto& [name, table] : tables_) {
    for (const Rule* rule : receiver_.needs().rules_for(name)) named_.merge(related_tables(*rule, name));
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
  if (binding_changed || gains_parent || !children.empty()) describe_again(children);
  suspect_children(children, reason);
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
  const auto find = [&](const TableName& name) -> std::shared_ptr<const Table> {
    if (tables_.contains(name) && !names.contains(name)) return tables_.at(name);
    names.insert(name);
    auto table = session.describe(name);
    return table ? std::make_shared<const Table>(std::move(*table)) : nullptr;
  };
  auto candidates = session.list_tables();
  for (const auto& [name, table] : tables_) candidates.push_back(name);
  tables_ = select_tables(receiver_.needs(), candidates, find, true);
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
