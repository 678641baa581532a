// A rule as the config states it. lib/document binds it to a table's columns.
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/config/family.hpp"
#include "protocol/schema.hpp"

namespace re2 {
class RE2;
}

namespace tailrace {

// Where a part of the config was written, for messages.
struct Origin {
  std::string file;
  unsigned line = 0;
  std::map<std::string, unsigned, std::less<>> key_lines;

  // "tailrace.toml:12": the key's line if it has one, and otherwise the line of the part itself.
  std::string at(std::string_view key = {}) const;
};

// A literal name, or a pattern that must match all of a name.
struct NameMatcher {
  std::string text;
  std::shared_ptr<const re2::RE2> pattern;

  bool matches(std::string_view name) const;
};

enum class FieldType { natural, list, boolean, json, object, string, uuid, hex, epoch_seconds, epoch_millis };

struct Field {
  std::string column;
  std::string as;  // Empty to keep the column's name. Dots make objects.
  FieldType type = FieldType::natural;
  std::string separator;  // Of a list. Empty for a comma.
  std::string mapping;    // A JSON object that takes the place of the generated mapping.
};

// A field that is no column: the result of an SQL expression, or a constant. `column` is its name.
struct Computed : Field {
  std::string at;  // "tailrace.toml:12"
  std::string sql;
  std::string value;  // The constant as JSON, if there is no `sql`. Its strings may hold {table} and {database}.
};

struct Embed;

// What a rule and an embed share: which rows and columns make an object, and what is embedded in it.
struct Shape {
  Origin origin;
  std::vector<std::string> columns;  // Empty for all.
  std::vector<std::string> exclude;
  std::vector<Field> fields;
  std::string where;
  std::string where_sql;
  std::vector<Computed> computed;
  std::vector<Embed> embeds;

  // Whether the server has to evaluate `where_sql` or a computed field.
  bool has_sql() const;
};

struct Ordering {
  std::string column;
  bool descending = false;
};

// A table name with no database refers to the database of the rule's own table.
struct Embed : Shape {
  struct Through {
    TableName table;
    JoinColumns on;
    std::string where;
    Origin origin;
  };

  std::string field;
  TableName table;
  JoinColumns on;
  std::optional<Through> through;
  bool many = false;
  std::string pluck;  // A column or computed field whose bare value takes the place of the object.
  std::vector<Ordering> order_by;
  size_t limit = SIZE_MAX;
  size_t max_rows = 10'000;  // For one document; the sink's own default limit on nested objects.
};

struct Join {
  std::string field;
  std::string name;
  std::string parent;            // Empty for a top-level parent.
  std::string parent_id;         // The column that holds the parent's key.
  std::string parent_id_prefix;  // The id_prefix of the parent's rule; a {database} left in it is the child's own.
};

struct Poll {
  Origin origin;
  std::string tracking_column;  // Empty for a full read each time.
  std::chrono::milliseconds every{5000};
  std::string schedule;  // A cron expression; it takes the place of `every`.
  std::string schedule_timezone = "UTC";
  std::chrono::milliseconds lookback{0};
  std::chrono::milliseconds reconcile_every{0};  // Zero for never.
};

// Says by hand which documents a change to a table reaches.
struct WatchedTable {
  Origin origin;
  TableName table;
  std::string ids;  // A SELECT of the id's columns. In it, :name stands for that column of the changed row.
};

struct Rule : Shape {
  NameMatcher database;  // Defaults to the source's database, and is empty if that has none either.
  NameMatcher table;
  std::vector<std::string> except_tables;
  std::string query;             // In place of a table. `table` is then a name made up for its result.
  std::string query_database;    // Where the query finds tables that it names with none. Empty for the session's own.
  std::string index;             // Empty if each table of a pattern has its own; see index_for.
  std::optional<Family> family;  // If set, `index` is the family's alias.
  std::vector<std::string> id;
  std::vector<std::string> sinks;  // Empty for all.
  std::string id_prefix;
  std::string routing;
  std::string pipeline;
  bool ignore_deletes = false;
  bool write_updates = false;
  std::string mapping;  // The create-index body, as JSON text.
  std::optional<Join> join;
  Poll poll;
  std::vector<WatchedTable> watches;
  std::chrono::milliseconds reconcile_every{0};  // Zero for never. With polling, `poll` has it.
  bool skip_keyless = false;                     // Skips a table with no key, with a warning.
  // A sweep after an edit of the config is held if it would delete more than this share of the index.
  unsigned max_delete_percent = 100;

  // A rule with no database matches tables in any. Only a config with no source can have such a rule.
  bool matches(const TableName& name) const;
  bool skips(const Table& matched) const { return skip_keyless && matched.row_key() == nullptr; }
};

// Returns the rule's index, or else the table's name in lower case. Throws SetupError if no index can have that name.
std::string index_for(const Rule& rule, const TableName& table);

// Of the rules of one index.
bool is_family(const std::vector<const Rule*>& rules);
bool has_routing(const std::vector<const Rule*>& rules);
bool ignores(const std::vector<const Rule*>& rules, const std::string& member);

// Returns the table that an embed names. If the name has no database, it gets that of the rule's table `root`.
TableName resolve(const TableName& related, const TableName& root);
// The tables of the shape's embeds, at any depth, and their link tables.
std::set<TableName> related_tables(const Shape& shape, const TableName& root);

// An id_prefix with {table} and {database} filled in.
std::string expand_id_prefix(std::string_view prefix, const TableName& table);

}  // namespace tailrace
