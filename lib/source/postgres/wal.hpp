// Places in the write-ahead log.
#pragma once

#include "lib/source/postgres/connection.hpp"
#include "protocol/pgoutput/decoder.hpp"

namespace tailrace::postgres {

using pgoutput::Lsn;

// Returns a place that lies after every commit so far, and that a stream soon reaches.
Lsn end_of_log(Connection& connection);

}  // namespace tailrace::postgres
