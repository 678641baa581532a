// Checks for logical replication that includes tailrace's own tables, which the subscribers do not have.
#pragma once

#include "lib/source/postgres/connection.hpp"

namespace tailrace::postgres {

// Returns an error that names the publications that include the queue, or will once it is installed.
std::optional<SetupError> publication_hazard(Connection& connection);

// Returns an error if a publication keeps the server from updating tailrace.reader, as release 1 installed it.
std::optional<SetupError> publication_problem(Connection& connection);

}  // namespace tailrace::postgres
