#include "protocol/dump/recorded_position.hpp"

#include <array>
#include <charconv>
#include <utility>

namespace tailrace::dump {
namespace {

using ToolVersion = std::array<unsigned, 3>;

constexpr ToolVersion kFirstToLockForGtids{8, 0, 32};

// Returns all zeros if the header is not that of MySQL's own tool.
ToolVersion mysqldump_version(std::string_view header) {
  constexpr std::string_view kLabel = " Distrib ";
  ToolVersion version{};
  const size_t label = header.find(kLabel);
  if (label == std::string_view::npos || header.find("MariaDB") != std::string_view::npos) return version;
  const char* at = header.begin() + label + kLabel.size();
  for (unsigned& part : version) {
    at = std::from_chars(at, header.end(), part).ptr;
    if (at != header.end()) ++at;
  }
  return version;
}

}  // namespace

void RecordedPosition::note_header(std::string_view text) {
  is_joined_ |= std::exchange(has_header_, true);
  tool_locks_for_gtids_ = mysqldump_version(text) >= kFirstToLockForGtids;
}

void RecordedPosition::note_coordinates(const std::string& file, uint64_t offset) {
  is_joined_ |= !file_.empty() && (file_ != file || offset_ != offset);
  is_late_ |= has_rows_;
  file_ = file;
  offset_ = offset;
}

// From 5.7.36 on, mysqldump 5.7 reads the set when it has written all rows.
void RecordedPosition::note_mysql_gtids(const std::string& gtids) {
  is_late_ |= has_rows_;
  note_gtids(gtids);
}

// mariadb-dump writes them after the rows, but works them out from its file and offset.
void RecordedPosition::note_mariadb_gtids(const std::string& gtids) { note_gtids(gtids); }

void RecordedPosition::note_gtids(const std::string& gtids) {
  is_joined_ |= !gtids_.empty() && gtids_ != gtids;
  gtids_ = gtids;
}

std::string_view RecordedPosition::flaw() const {
  if (is_joined_) return "it is several dumps in one, each of its own moment";
  if (is_late_) return "its position stands after its rows";
  if (file_.empty() && !tool_locks_for_gtids_) {
    return "it has only a GTID set, which tools other than mysqldump 8.0.32 and later read after their snapshot";
  }
  return {};
}

void RecordedPosition::summarize(Summary& summary) const {
  if (file_.empty() && gtids_.empty()) return;
  summary.position_flaw = flaw();
  if (!summary.position_flaw.empty()) return;
  summary.binlog_file = file_;
  summary.binlog_offset = offset_;
  summary.gtids = gtids_;
}

}  // namespace tailrace::dump
