#pragma once

#include "lib/base/health.hpp"
#include "lib/source/postgres/position.hpp"
#include "lib/source/postgres/session.hpp"
#include "lib/source/postgres/wal_marker.hpp"
#include "lib/source/receiver.hpp"

namespace tailrace::postgres {

// The means by which a feed learns of changed rows: triggers, or a publication.
struct Capture {
  std::string subject;    // Of its troubles.
  std::string epoch;      // If it changes, every table is reconciled.
  std::string marks;      // SQL for values that change when the table `member`, alias `c`, may have had unseen writes.
  std::string suspicion;  // What it means if either has changed, as the end of a sentence about a table.
  // Returns why some changes of these tables are not recorded.
  std::function<std::vector<SetupError>(const std::map<TableName, TableUse>&)> inspect;
  // Publishes a position with these signatures.
  std::function<void(std::shared_ptr<const Signatures>)> publish;
};

// Tracks the tables' definitions. DDL fires no trigger and is not in the log, so it compares signatures from the
// server's catalogs.
class Definitions {
 public:
  // `reader_epoch` is Queue::reader_epoch(). Unless `was_open` is set, a table that does not fit its rule is a
  // SetupError.
  Definitions(Session& session, Receiver& receiver, WalMarker& marker, Health& health, std::string reader_epoch,
              bool was_open);
  // For any capture. `stored` is from the last position.
  Definitions(Session& session, Receiver& receiver, WalMarker& marker, Health& health, Capture capture,
              std::shared_ptr<const Signatures> stored, bool was_open);

  // Follows new tables, reconciles those whose rows may have changed unseen, and then publishes a position.
  void refresh();

  SourcePosition position() const { return SourcePosition{state_}; }

 private:
  Signatures read_signatures();
  std::string read_catalog_version();
  bool is_stale();
  void adopt(Binding binding);
  void suspect_changed(const Signatures& signatures, const std::map<TableName, TableUse>& uses);

  Session& session_;
  Receiver& receiver_;
  WalMarker& marker_;
  Health& health_;
  const Capture capture_;
  QueuePosition state_;
  Catalog derived_;
  std::string catalog_version_;  // Changes with any view or function.
  std::string unrecorded_;       // Why some changes are not recorded.
};

}  // namespace tailrace::postgres
