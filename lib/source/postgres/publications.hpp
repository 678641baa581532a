// Logical replication that takes in tailrace's own tables, which its subscribers do not have.
#pragma once

#include "lib/source/postgres/connection.hpp"

namespace tailrace::postgres {

// Names the publications that have the queue, or will have it once it is installed.
std::optional<SetupError> publication_hazard(Connection& connection);

// Says so if a publication keeps the server from updating tailrace.reader, as release 1 installed it.
std::optional<SetupError> publication_problem(Connection& connection);

}  // namespace tailrace::postgres
