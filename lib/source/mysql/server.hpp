// A proxy, a name with several addresses or a failover can send two connections to different servers.
#pragma once

#include "lib/source/mysql/connection.hpp"

namespace tailrace::mysql {

// One particular server, among those that the source's address may lead to.
struct Server {
  const SourceConfig& source;
  std::string identity;

  // Throws Outage if the connection has reached another server.
  void confirm(Connection& connection) const;
};

// Names the server in a way that no replica or copy of it shares.
std::string identity_of(Connection& connection);

}  // namespace tailrace::mysql
