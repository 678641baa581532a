#include "lib/source/mysql/server.hpp"

#include "lib/source/database.hpp"

namespace tailrace::mysql {

void Server::confirm(Connection& connection) const { require_same_server(identity, identity_of(connection)); }

// No variable is enough alone: a copy of a data folder keeps its UUID, and the nodes of a cluster may share an id.
std::string identity_of(Connection& connection) {
  std::string identity;
  for (const auto& row : connection.query("SHOW GLOBAL VARIABLES WHERE variable_name IN "
                                          "('hostname', 'port', 'server_id', 'server_uid', 'server_uuid')")) {
    identity += (identity.empty() ? "" : " ") + row.at(0).value_or("") + '=' + row.at(1).value_or("");
  }
  return identity;
}

}  // namespace tailrace::mysql
