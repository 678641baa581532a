#pragma once

#include "lib/base/health.hpp"
#include "lib/source/postgres/position.hpp"
#include "lib/source/postgres/session.hpp"
#include "lib/source/receiver.hpp"

namespace tailrace::postgres {

// Tracks the tables' definitions. DDL fires no trigger, so it compares signatures from the server's catalogs.
class Definitions {
 public:
  // `reader_epoch` is Queue::reader_epoch(). Unless `was_open` is set, a table that does not fit its rule is a
  // SetupError.
  Definitions(Session& session, Receiver& receiver, Health& health, std::string reader_epoch, bool was_open);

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
  Health& health_;
  const std::string reader_epoch_;
  QueuePosition state_;
  Catalog derived_;
  std::string catalog_version_;  // Changes with any view or function.
  std::string unrecorded_;       // Why some changes are not recorded.
};

}  // namespace tailrace::postgres
