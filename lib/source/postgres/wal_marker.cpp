#include "lib/source/postgres/wal_marker.hpp"

#include "lib/source/postgres/wal.hpp"

namespace tailrace::postgres {

WalMarker::WalMarker(ReadMark& mark, const SourceConfig& source, Connection& connection)
    : mark_{mark}, connection_{connection}, is_needed_{source.replica != nullptr} {
  if (!is_needed_) return;
  end_ = end_of_log(connection_);
  mark_.restart(pgoutput::lsn_text(end_));
}

void WalMarker::include_all() {
  if (is_needed_) raise(end_of_log(connection_));
}

void WalMarker::raise(pgoutput::Lsn end) {
  if (!is_needed_ || end <= end_) return;
  end_ = end;
  mark_.advance(pgoutput::lsn_text(end_));
}

}  // namespace tailrace::postgres
