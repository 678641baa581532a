#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "lib/app/init/init.hpp"
#include "lib/app/init/json_shapes.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/errors.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/config/values.hpp"
#include "lib/document/document_plan.hpp"

namespace tailrace::init {
namespace {

using Names = std::set<std::string>;

std::string claim(Names& taken, const std::string& wanted) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number) name = fmt::format("{}_{}", wanted, number);
  return name;
}

// Returns a valid name for an index or a field, as close to the given one as possible.
std::string plain_name(std::string name) {
  static const RE2 odd{R"([^\p{Ll}\p{Lo}\pN]+)"};
  name = lower_case(name);
  RE2::GlobalReplace(&name, odd, "_");
  const auto inner = config::trimmed(name, "_");
  return inner.empty() ? "unnamed" : std::string{inner};
}

bool succeeds(auto&& attempt) try {
  attempt();
  return true;
} catch (const SetupError&) {
  return false;
}

bool can_name_a_field(const Table& table, const Column& column) {
  Rule rule;
  rule.columns = {column.name};
  return succeeds([&] { return DocumentPlan{rule, table, "UTC"}; });
}

std::vector<std::string> secrets_of(const Table& table) {
  static const RE2 secret{
      "(?i)passw(or)?d|passphrase|secret|credential|(api|access|private)_?key|card_?n(um|o)|"
      "(^|_)(pass|pwd|salt|token|otp|totp|ssn|cvv|cvc|iban)(_|$)|(?-i:[a-z]Token$)"};
  std::vector<std::string> names;
  for (const Column& column : table.columns) {
    const bool can_hold_one = column.type == Type::text || column.type == Type::binary || column.type == Type::json;
    if (can_hold_one && RE2::PartialMatch(column.name, secret)) names.push_back(column.name);
  }
  return names;
}

bool has_secret_key(const Table& table) {
  const auto secrets = secrets_of(table);
  return std::ranges::any_of(table.row_key()->parts,
                             [&](const KeyPart& part) { return std::ranges::count(secrets, part.column) > 0; });
}

const char* likely_type(const Column& column) {
  if ((column.type == Type::integer || column.type == Type::bit) && column.length == 1) return "boolean";
  return column.sql_type == "binary" && column.length == 16 ? "uuid" : nullptr;
}

std::string pairs(const std::vector<std::string>& outer, const std::vector<std::string>& inner) {
  std::vector<std::string> items;
  for (size_t at = 0; at < std::min(outer.size(), inner.size()); ++at) {
    items.push_back(toml_key(outer[at]) + " = " + toml_text(inner[at]));
  }
  return fmt::format("{{ {} }}", fmt::join(items, ", "));
}

// If the table only links two others, returns its foreign key that is not `one`. Otherwise returns null.
const ForeignKey* other_link(const Table& table, const ForeignKey& one) {
  if (table.foreign_keys.size() != 2) return nullptr;
  const ForeignKey& other = table.foreign_keys[&one == table.foreign_keys.data() ? 1 : 0];
  const auto is_incidental = [&](const Column& column) {
    return std::ranges::count(one.columns, column.name) + std::ranges::count(other.columns, column.name) > 0 ||
           column.auto_increment || column.type == Type::timestamp || column.type == Type::datetime;
  };
  return std::ranges::all_of(table.columns, is_incidental) ? &other : nullptr;
}

// On MySQL it reads the URL's database. On PostgreSQL it reads all schemas of that database.
std::map<TableName, Table> read_tables(const Config& config, Database& database) {
  std::map<TableName, Table> tables;
  for (const TableName& name : database.list_tables()) {
    if (config.source.vendor == SourceConfig::Vendor::mysql && name.database != config.source.database) continue;
    if (auto table = database.describe(name)) tables.emplace(name, std::move(*table));
  }
  if (std::ranges::none_of(tables, [](const auto& entry) { return entry.second.row_key() != nullptr; })) {
    throw SetupError{fmt::format("{} has no table with a key that this user can see", config.source.database),
                     "correct the URL's database, GRANT SELECT on its tables, or give them primary keys"};
  }
  return tables;
}

class RuleWriter {
 public:
  RuleWriter(Draft& draft, const Config& config, std::stop_token stop)
      : draft_{draft},
        config_{config},
        stop_{std::move(stop)},
        tables_{read_tables(config, *database_)},
        default_database_{config.rules.front().database.text} {
    for (const auto& [name, table] : tables_) {
      for (const ForeignKey& key : table.foreign_keys) children_[key.parent].emplace_back(&table, &key);
    }
  }

  void write_all() {
    for (const auto& [name, table] : tables_) {
      draft_.line("");
      if (table.row_key() == nullptr) {
        draft_.note(name.table + " is left out: it has no primary key, and no unique key on NOT NULL columns.");
      } else if (has_secret_key(table)) {
        draft_.note(name.table + " is left out: its key looks like a secret, and would be each document's id.");
      } else {
        write_rule(table);
      }
    }
  }

 private:
  void write_rule(const Table& table) {
    draft_.line("[[rule]]");
    if (table.name.database != default_database_) draft_.set("database", table.name.database);
    draft_.set("table", table.name.table);
    const auto own = lower_case(table.name.table);
    draft_.set("index", claim(indices_, succeeds([&] { config::checked_index_name(own); }) ? own : plain_name(own)));
    draft_.line(kDeleteGuard);
    if (config_.source.mode == SourceConfig::Mode::poll) write_polling(table);
    const auto secrets = secrets_of(table);
    if (!secrets.empty()) {
      draft_.note(fmt::format("These columns of {} look like secrets, and are excluded: {}", table.name.table,
                              fmt::join(secrets, ", ")));
      draft_.line("exclude = " + toml_list(secrets));
    }
    fields_.clear();
    for (const Column& column : table.columns) fields_.insert(column.name);
    for (const Column& column : table.columns) {
      if (std::ranges::count(secrets, column.name) == 0) write_field(table, column);
    }
    propose_parents(table);
    propose_children(table);
  }

  // Only the user knows whether a column rises with each change, so it is a proposal.
  void write_polling(const Table& table) {
    static const RE2 rising{"(?i)updat|modif|chang|version"};
    draft_.line("poll.reconcile_every = \"1h\"");
    const auto column = std::ranges::find_if(table.columns, [](const Column& each) {
      const bool can_rise = each.type == Type::datetime || each.type == Type::timestamp || each.type == Type::integer;
      return can_rise && RE2::PartialMatch(each.name, rising);
    });
    draft_.note(fmt::format("Each poll reads all of {} until its rule has a tracking column.", table.name.table));
    if (column != table.columns.end()) draft_.propose("poll.tracking_column = " + toml_text(column->name));
  }

  void write_field(const Table& table, const Column& column) {
    if (!can_name_a_field(table, column)) {
      const auto name = claim(fields_, plain_name(column.name));
      draft_.note(
          fmt::format("No field can be named as {}.{} is, so it becomes {}.", table.name.table, column.name, name));
      draft_.line(fmt::format("fields.{} = {{ as = {} }}", toml_key(column.name), toml_text(name)));
    } else if (column.type == Type::json) {
      propose_for_json(table, column);
    } else if (const char* type = likely_type(column)) {
      draft_.propose(fmt::format("fields.{} = {{ type = \"{}\" }}", toml_key(column.name), type));
    }
  }

  void propose_for_json(const Table& table, const Column& column) try {
    if (const auto entry = searchable_json(*database_, table, column))
      draft_.propose(fmt::format("fields.{} = {}", toml_key(column.name), *entry));
  } catch (const SetupError&) {
    // The proposal is optional, and `check` reports a table that cannot be read.
    database_ = open_database(config_, stop_);
  }

  void propose_parents(const Table& table) {
    for (const ForeignKey& key : table.foreign_keys) {
      const std::string column = lower_case(key.columns.back());
      const auto field = column.ends_with("_id") ? column.substr(0, column.size() - 3) : key.parent.table;
      propose_embed(table, key.parent, field, {"on = " + pairs(key.columns, key.parent_columns)});
    }
  }

  void propose_children(const Table& table) {
    for (const auto& [child, key] : children_[table.name]) {
      const auto on = pairs(key->parent_columns, key->columns);
      const ForeignKey* onward = child->name.database == table.name.database ? other_link(*child, *key) : nullptr;
      if (onward == nullptr) {
        propose_embed(table, child->name, child->name.table, {"many = true", "on = " + on});
        continue;
      }
      propose_embed(
          table, onward->parent, onward->parent.table,
          {"many = true", fmt::format("through = {{ table = {}, on = {} }}", toml_text(child->name.table), on),
           "on = " + pairs(onward->columns, onward->parent_columns)});
    }
  }

  void propose_embed(const Table& outer, const TableName& name, const std::string& field,
                     const std::vector<std::string>& join) {
    const auto inner = tables_.find(name);
    if (inner == tables_.end() || inner->second.row_key() == nullptr) return;
    draft_.line("");
    draft_.propose("[[rule.embed]]");
    draft_.propose("field = " + toml_text(claim(fields_, plain_name(field))));
    if (name.database != outer.name.database) draft_.propose("database = " + toml_text(name.database));
    draft_.propose("table = " + toml_text(name.table));
    for (const std::string& toml : join) draft_.propose(toml);
    auto excluded = secrets_of(inner->second);
    for (const Column& column : inner->second.columns) {
      if (std::ranges::count(excluded, column.name) == 0 && !can_name_a_field(inner->second, column)) {
        excluded.push_back(column.name);
      }
    }
    if (!excluded.empty()) draft_.propose("exclude = " + toml_list(excluded));
  }

  Draft& draft_;
  const Config& config_;
  const std::stop_token stop_;
  std::unique_ptr<Database> database_ = open_database(config_, stop_);
  const std::map<TableName, Table> tables_;
  const std::string default_database_;
  std::map<TableName, std::vector<std::pair<const Table*, const ForeignKey*>>> children_;
  Names indices_;
  Names fields_;  // Of the rule that is being written.
};

}  // namespace

Draft from_database(const UrlOverrides& urls, const std::stop_token& stop) {
  const Config config = config_from_urls(urls.source, urls.sink);
  Draft draft;
  RuleWriter rules{draft, config, stop};
  draft.comment("A config for tailrace. `tailrace check` tests it, and configuration.md describes every key.");
  draft.comment("A line with no space after its # is a proposal: remove the # to take it.");
  draft.comment(
      "A proposal for a JSON column makes it searchable, but the sink then refuses a value of another shape.");
  draft.server("source",
               config::is_odbc_url(urls.source) ? config::url_of_odbc(config.source) : config::parse_url(urls.source));
  draft.comment("The zone that dates and times with no zone of their own are in.");
  draft.propose("timezone = \"UTC\"");
  draft.sink_from_option(urls.sink.empty() ? "http://localhost:9200" : urls.sink);
  if (urls.sink.empty()) draft.note("No --sink was given, so the sink's url is a guess.");
  draft.line("\n[state]");
  draft.comment("The folder for the checkpoint, relative to this file.");
  draft.propose("path = \"tailrace-state\"");
  draft.line("");
  draft.comment("A status page, metrics and health checks.");
  draft.propose("[http]");
  draft.propose("listen = \"127.0.0.1:9465\"");
  if (config.sink.file.empty()) {
    draft.line("\n[audit]");
    draft.comment("The service slowly compares each index with its tables this often, and mends what differs.");
    draft.set("every", "24h");
  }
  rules.write_all();
  return draft;
}

}  // namespace tailrace::init
