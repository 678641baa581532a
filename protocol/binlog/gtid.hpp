// Global transaction ids, in MySQL's form (uuid:tag:1-5) and in MariaDB's (domain-server-sequence).
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <variant>

namespace tailrace::binlog {

// The origin of a MySQL GTID: a server's UUID, and perhaps a tag.
struct GtidOrigin {
  std::array<uint8_t, 16> uuid{};
  std::string tag;

  bool operator==(const GtidOrigin&) const = default;
  bool operator<(const GtidOrigin& other) const { return std::tie(uuid, tag) < std::tie(other.uuid, other.tag); }
};

struct MysqlGtid {
  GtidOrigin origin;
  uint64_t number = 0;

  bool operator==(const MysqlGtid&) const = default;
};

struct MariadbGtid {
  uint32_t domain = 0;
  uint32_t server_id = 0;
  uint64_t sequence = 0;

  bool operator==(const MariadbGtid&) const = default;
};

using Gtid = std::variant<MysqlGtid, MariadbGtid>;

// On MySQL, a set lists every transaction. On MariaDB it has each domain's last one, which stands for all before it.
class GtidSet {
 public:
  // Throws DecodeError. Text may be in either form and any letter case, with white space between parts.
  static GtidSet parse(std::string_view text);

  // The text is one line. On MariaDB it is a valid @slave_connect_state.
  std::string text() const;
  // Encodes the set for COM_BINLOG_DUMP_GTID. The form that needs MySQL 8.3 or later is used only if there is a tag.
  std::string encode() const;

  // On MariaDB, `gtid` becomes the last of its domain whatever its number, as it does in the server.
  void add(const Gtid& gtid);
  bool contains(const GtidSet& other) const;
  // Always false on MariaDB, whose numbers need not rise.
  bool holds(const Gtid& gtid) const;
  bool empty() const { return intervals_.empty() && domains_.empty(); }
  bool is_mariadb() const { return !domains_.empty(); }

  bool operator==(const GtidSet&) const = default;

 private:
  // Maps the first number of each interval to one past its last. Intervals neither overlap nor touch.
  using Intervals = std::map<uint64_t, uint64_t>;

  void add_interval(const GtidOrigin& origin, uint64_t first, uint64_t end);
  void parse_mysql(std::string_view entry);

  std::map<GtidOrigin, Intervals> intervals_;
  std::map<uint32_t, MariadbGtid> domains_;
};

}  // namespace tailrace::binlog
