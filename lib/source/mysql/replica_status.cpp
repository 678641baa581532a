#include "lib/source/mysql/replica_status.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "protocol/sql/quote.hpp"

namespace tailrace::mysql {
namespace {

using StatusRow = std::map<std::string, std::string>;

std::string cell_of(const StatusRow& row, const std::string& name) { return row.contains(name) ? row.at(name) : ""; }

std::vector<StatusRow> read_channels(Session& replica) {
  const char* const statement = replica.mariadb()           ? "SHOW ALL SLAVES STATUS"
                                : replica.version() < 80022 ? "SHOW SLAVE STATUS"
                                                            : "SHOW REPLICA STATUS";
  std::vector<StatusRow> channels;
  for (const auto& row : replica.query_by_name(statement)) {
    StatusRow& channel = channels.emplace_back();
    for (const auto& [column, value] : row) {
      std::string name = lower_case(column);
      RE2::Replace(&name, "^source_", "master_");
      RE2::Replace(&name, "^replica_", "slave_");
      channel[name] = value;
    }
  }
  return channels;
}

}  // namespace

std::vector<std::string> items_of(std::string_view list) {
  static const RE2 item{R"([\s,]*([^,]*[^\s,]))"};
  std::vector<std::string> items;
  re2::StringPiece rest{list.data(), list.size()};
  for (std::string text; RE2::Consume(&rest, item, &text);) items.push_back(text);
  return items;
}

ReplicaStatus::ReplicaStatus(Session& replica, const std::string& source) : replica_{replica} {
  try {
    channels_ = read_channels(replica);
  } catch (const SetupError&) {
    // MariaDB needs another grant for that statement, but shows any user the filters of its default channel.
    shows_filters_ = replica.mariadb();
    Channel& channel = channels_.emplace_back();
    for (const auto& row : replica.query("SHOW GLOBAL VARIABLES LIKE 'replicate%'"))
      channel[row.at(0).value_or("")] = row.at(1).value_or("");
  }
  const auto is_from_source = [&](const Channel& channel) {
    return cell_of(channel, replica.mariadb() ? "master_server_id" : "master_uuid") == source;
  };
  follows_source_ = std::ranges::any_of(channels_, is_from_source);
  if (follows_source_) std::erase_if(channels_, std::not_fn(is_from_source));
}

bool ReplicaStatus::is_stopped() const {
  return std::ranges::all_of(channels_, [](const Channel& channel) {
    return channel.contains("slave_sql_running") &&
           (cell_of(channel, "slave_sql_running") != "Yes" || cell_of(channel, "slave_io_running") != "Yes");
  });
}

std::string ReplicaStatus::filter_against(const TableName& table) const {
  std::string filter;
  for (const Channel& channel : channels_) {
    filter = filter_of(channel, table);
    if (filter.empty()) break;
  }
  return filter;
}

// The order is that of "How Servers Evaluate Replication Filtering Rules" in MySQL's manual.
std::string ReplicaStatus::filter_of(const Channel& channel, const TableName& table) const {
  const std::string name = table.database + "." + table.table;
  const auto is_set = [&](const char* setting) { return !cell_of(channel, setting).empty(); };
  const auto lists = [&](const char* setting, const std::string& wanted) {
    return std::ranges::count(items_of(cell_of(channel, setting)), wanted) > 0;
  };
  const auto matches = [&](const char* setting) {
    return std::ranges::any_of(items_of(cell_of(channel, setting)), [&](const std::string& pattern) {
      const auto sql = fmt::format("SELECT {} LIKE {}", sql::text_literal(name), sql::text_literal(pattern));
      return replica_.query(sql).at(0).at(0) == "1";
    });
  };
  // MySQL writes a pair as (from,to), and MariaDB as from->to.
  std::string rewritten = cell_of(channel, "replicate_rewrite_db");
  RE2::GlobalReplace(&rewritten, R"([()]|->)", ",");
  if (std::ranges::count(items_of(rewritten), table.database) > 0) return "replicate_rewrite_db";

  if (is_set("replicate_do_db")) {
    if (!lists("replicate_do_db", table.database)) return "replicate_do_db";
  } else if (lists("replicate_ignore_db", table.database)) {
    return "replicate_ignore_db";
  }
  if (lists("replicate_do_table", name)) return {};
  if (lists("replicate_ignore_table", name)) return "replicate_ignore_table";
  if (matches("replicate_wild_do_table")) return {};
  if (matches("replicate_wild_ignore_table")) return "replicate_wild_ignore_table";
  if (is_set("replicate_do_table")) return "replicate_do_table";
  return is_set("replicate_wild_do_table") ? "replicate_wild_do_table" : "";
}

}  // namespace tailrace::mysql
