#include "lib/source/postgres/wal.hpp"

namespace tailrace::postgres {

// The server streams only what is flushed, and may leave the last records unflushed for long. Taking a transaction id
// puts a commit after them, which it flushes soon.
Lsn end_of_log(Connection& connection) {
  const Rows rows = connection.query(
      "SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN txid_current() END "
      "FROM pg_current_wal_insert_lsn() lsn");
  return pgoutput::parse_lsn(rows.at(0).at(0));
}

}  // namespace tailrace::postgres
