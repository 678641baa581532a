// The replication slot, and what the server needs in order to have one.
#pragma once

#include "lib/source/postgres/wal.hpp"

namespace tailrace::postgres {

// The name of the config's slot and of its publication. It needs no quoting in a literal.
std::string slot_name(const Config& config, Connection& connection);

// The settings that keep the server from being followed by its log.
std::vector<SetupError> server_problems(Connection& connection);
// Opens a connection for replication. Call it once an ordinary one works, as it blames any refusal on that right.
Connection connect_for_replication(const SourceConfig& source, const std::stop_token& stop);

class Slot {
 public:
  struct State {
    bool is_lost = false;  // The server has removed a part of the log that it needs.
    Lsn confirmed = 0;
    uint64_t retained_bytes = 0;
    std::string reader_pid;   // Empty while nobody reads it.
    std::string reader_name;  // That session's application_name.
  };

  Slot(Connection& connection, std::string name) : connection_{connection}, name_{std::move(name)} {}

  const std::string& name() const { return name_; }
  // Returns nothing if there is no such slot. Throws SetupError if it is of another database or plugin.
  std::optional<State> state();
  // Like state(), once nobody reads the slot. It ends a reader that is called `own_name`, and throws for any other.
  std::optional<State> await_free(const std::string& own_name, const std::stop_token& stop);

  // A statement that creates the slot unless it exists.
  std::string creation_sql();
  // Waits for the transactions that are writing now.
  void create();
  void drop();

 private:
  Connection& connection_;
  const std::string name_;
};

}  // namespace tailrace::postgres
