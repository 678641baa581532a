#include "lib/source/mysql/gtid_marker.hpp"

#include "lib/source/mysql/gtid_replication.hpp"

namespace tailrace::mysql {

GtidMarker::GtidMarker(ReadMark& mark, Session& source)
    : mark_{mark}, start_{Log{source}.end()}, passed_{GtidSet::parse(GtidReplication::position_of(source))} {
  mark_.restart(passed_.text());
}

void GtidMarker::begin(const binlog::Group& group) {
  if (group.start < start_) return;
  if (!group.gtid) throw Outage{"the source has logged a transaction with no GTID, and source.read_url needs them"};
  passed_.add(*group.gtid);
  is_ahead_of_mark_ = true;
}

void GtidMarker::include() {
  if (std::exchange(is_ahead_of_mark_, false)) mark_.advance(passed_.text());
}

}  // namespace tailrace::mysql
