// What tailrace installs in a database: the schema `tailrace` with its queue, and two triggers on each table.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::postgres {

// The triggers that one table needs, and how those that it has compare.
struct Watched {
  enum class State {
    current,
    outdated,       // They record other columns, which can cost reconciles but loses nothing.
    missing,        // Or disabled.
    origin_only,    // They are enabled, but not ALWAYS, so replicated writes pass unseen.
    records_nulls,  // They read a virtual generated column as if it were stored.
    inherited,      // Other tables inherit from it, and their rows change unseen.
  };

  TableName table;
  std::set<std::string> columns;          // Those that tell which documents a row is in.
  std::set<std::string> virtual_columns;  // All of the table's, recorded or not.
  State state = State::missing;
};

// One for each of these tables.
std::vector<Watched> inspect_triggers(Connection& connection, const std::map<TableName, TableUse>& uses);
// What is wrong with those tables that are in one of these states, if any are.
std::vector<SetupError> trigger_problems(const std::vector<Watched>& tables,
                                         std::initializer_list<Watched::State> states);
// Those of the problems that lose changes.
std::vector<SetupError> unrecorded_changes(const std::vector<Watched>& tables);

// These can be run again and again. Installing locks only the tables whose triggers lose changes.
std::string install_script(const std::vector<Watched>& tables, const std::string& reading_role);
std::string removal_script();

}  // namespace tailrace::postgres
