// A scenario with rules and steps. docs/development.md describes the format.
#pragma once

#include <string>
#include <vector>

#include "test/harness/process.hpp"

namespace tailrace::test::hunt {

using Names = std::vector<std::string>;

// The entries of a scenario file. Each is one `-- @` line, or one statement, which may have several lines.
using Script = std::vector<std::string>;

Script read_script(std::string_view text);
std::string write_script(const Script& script);

// Splits at the commas that stand outside quotes and parentheses.
Names split_list(std::string_view list);

struct Join {
  std::string table;
  Names outer;  // Each of these columns equals...
  Names inner;  // ...the one at the same place here, in `table`.
};

// What a rule or an embed takes from its table.
struct Selection {
  std::string name;  // Of the rule's index, or of the embed's field.
  Join join;         // A rule has only the table.
  Join through;      // With no table where there is no link.
  bool many = false;
  std::string order_by;  // One column, perhaps with DESC.
  Names columns;
  Names exclude;
  std::string where;
  std::string server_where;                                   // The same condition, in the server's SQL.
  std::vector<std::pair<std::string, std::string>> computed;  // Each field, and its SQL.
  std::string where_sql;
  std::vector<Selection> embeds;

  // These are only for a rule.
  std::string query;  // In place of a table.
  Names id;
  std::string id_prefix;
  std::string routing;
};

struct Step {
  enum class Kind { sql, install, sync, start, stop, kill, verify, repair, skip, reindex, dump };

  Kind kind = Kind::sql;
  std::string text;       // The statements, or the rule to reindex.
  size_t last_entry = 0;  // Its place in the script.
};

struct Scenario {
  // Throws where the script is malformed.
  explicit Scenario(const Script& script);

  Arguments server_flags;  // With none, the shared server will do.
  std::string session;     // What each SQL step starts with.
  bool tolerates_errors = false;
  bool tolerates_refusals = false;
  bool is_logical = false;  // PostgreSQL is followed by its log, and not by triggers.
  std::vector<Selection> rules;
  std::vector<Step> steps;
};

}  // namespace tailrace::test::hunt
