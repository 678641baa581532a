#pragma once

#include "lib/source/postgres/connection.hpp"
#include "lib/source/read_mark.hpp"
#include "protocol/pgoutput/decoder.hpp"

namespace tailrace::postgres {

// Keeps the read mark for one connection of a feed. It does nothing unless the source has a `read_url`.
class WalMarker {
 public:
  // Starts the mark at the end of the log.
  WalMarker(ReadMark& mark, const SourceConfig& source, Connection& connection);

  // Moves the mark past every commit so far. It runs a query.
  void include_all();
  // Moves the mark past the commit whose record starts here.
  void include(pgoutput::Lsn commit) { raise(commit + 1); }

 private:
  void raise(pgoutput::Lsn end);

  ReadMark& mark_;
  Connection& connection_;
  const bool is_needed_;
  pgoutput::Lsn end_ = 0;
};

}  // namespace tailrace::postgres
