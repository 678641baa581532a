#pragma once

#include <map>

#include "lib/source/mysql/session.hpp"

namespace tailrace::mysql {

// The parts of a list with commas, with no white space around them.
std::vector<std::string> items_of(std::string_view list);

// What a replica tells about its channels. It tells less, or nothing, to a user who lacks the grant.
class ReplicaStatus {
 public:
  // `source` is the source's UUID, or on MariaDB its server id.
  ReplicaStatus(Session& replica, const std::string& source);

  // Whether a channel comes straight from the source.
  bool follows_source() const { return follows_source_; }
  bool shows_filters() const { return shows_filters_; }
  bool is_stopped() const;
  // Returns the setting that keeps the table's row changes from being applied, or an empty string.
  std::string filter_against(const TableName& table) const;

 private:
  // By the names of MySQL 5.7's columns, in lower case.
  using Channel = std::map<std::string, std::string>;

  std::string filter_of(const Channel& channel, const TableName& table) const;

  Session& replica_;
  std::vector<Channel> channels_;  // Those from the source, or else all.
  bool follows_source_ = false;
  bool shows_filters_ = true;
};

}  // namespace tailrace::mysql
