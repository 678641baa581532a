// What tailrace installs in a database: the schema `tailrace` with its queue, and two triggers on each table.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::postgres {

// The triggers that one table needs, and the state of the ones that it has.
struct Watched {
  enum class State {
    current,
    outdated,       // They record other columns, which can cost reconciles but loses nothing.
    wider,          // They record the columns that are needed, and more.
    missing,        // Or disabled.
    origin_only,    // They are enabled, but not ALWAYS, so replicated writes pass unseen.
    records_nulls,  // They read a virtual generated column as if it were stored.
    inherited,      // Other tables inherit from it, and their rows change unseen.
  };

  TableName table;
  std::set<std::string> columns;          // The columns that tell which documents a row is in.
  std::set<std::string> virtual_columns;  // All virtual columns of the table, recorded or not.
  State state = State::missing;
};

// Returns an entry for each of these tables.
std::vector<Watched> inspect_triggers(Connection& connection, const std::map<TableName, TableUse>& uses);
// Returns an error for each of these states that some table is in.
std::vector<SetupError> trigger_problems(const std::vector<Watched>& tables,
                                         std::initializer_list<Watched::State> states);
// Returns only the problems that cause changes to be lost.
std::vector<SetupError> unrecorded_changes(const std::vector<Watched>& tables);

// Both scripts can safely be run again. Installing locks only the tables whose triggers lose changes.
std::string install_script(const std::vector<Watched>& tables, const std::string& reading_role);
std::string removal_script();

}  // namespace tailrace::postgres
