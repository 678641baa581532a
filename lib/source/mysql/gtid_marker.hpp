#pragma once

#include "lib/source/mysql/log.hpp"
#include "lib/source/read_mark.hpp"

namespace tailrace::mysql {

// Keeps the read mark for one binlog connection. Only transactions that matter move it, so that reads need not wait
// for a replica to apply the writes to other tables.
class GtidMarker {
 public:
  // Starts the mark at the end of the log. Throws SetupError if the source has no GTIDs.
  GtidMarker(ReadMark& mark, Session& source);

  void begin(const binlog::Group& group);
  // Moves the mark past the open transaction.
  void include();

 private:
  ReadMark& mark_;
  const Position start_;  // The first mark covers all before it.
  GtidSet passed_;
  bool is_ahead_of_mark_ = false;
};

}  // namespace tailrace::mysql
