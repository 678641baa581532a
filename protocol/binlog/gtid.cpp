#include "protocol/binlog/gtid.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <limits>
#include <vector>

#include "protocol/decode_error.hpp"
#include "protocol/schema.hpp"

namespace tailrace::binlog {
namespace {

constexpr uint64_t kNumberLimit = std::numeric_limits<int64_t>::max();
constexpr size_t kLongestTag = 32;
// The tagged encoding has this in the first and last byte of its count.
constexpr uint64_t kTaggedMarks = 0x0100'0000'0000'0001;

[[noreturn]] void reject(std::string_view part, std::string_view expected) {
  throw DecodeError(fmt::format("the GTID set has \"{}\" in place of {}", part.substr(0, 80), expected));
}

// The parts have no white space around them.
std::vector<std::string_view> split(std::string_view text, char separator) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::vector<std::string_view> parts;
  for (size_t from = 0; from <= text.size();) {
    const size_t to = std::min(text.find(separator, from), text.size());
    std::string_view part = text.substr(from, to - from);
    part.remove_prefix(std::min(part.find_first_not_of(kSpace), part.size()));
    parts.push_back(part.substr(0, part.find_last_not_of(kSpace) + 1));
    from = to + 1;
  }
  return parts;
}

template <typename Number>
bool read_number(std::string_view text, Number& number, int base = 10) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  return error == std::errc{} && end == text.data() + text.size();
}

std::array<uint8_t, 16> parse_uuid(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '-');
  std::array<uint8_t, 16> uuid{};
  if (digits.size() != 2 * uuid.size()) reject(text, "a server UUID");
  for (size_t i = 0; i < uuid.size(); ++i) {
    if (!read_number(std::string_view(digits).substr(2 * i, 2), uuid[i], 16)) reject(text, "a server UUID");
  }
  return uuid;
}

std::string parse_tag(std::string_view text) {
  std::string tag = lower_case(text);
  if (tag.size() > kLongestTag || tag.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") != std::string::npos ||
      tag.find_first_of("0123456789") == 0) {
    reject(text, "a tag");
  }
  return tag;
}

MariadbGtid parse_mariadb(std::string_view entry) {
  const auto parts = split(entry, '-');
  MariadbGtid gtid;
  if (parts.size() != 3 || !read_number(parts[0], gtid.domain) || !read_number(parts[1], gtid.server_id) ||
      !read_number(parts[2], gtid.sequence)) {
    reject(entry, "uuid:first-last (MySQL) or domain-server-sequence (MariaDB)");
  }
  return gtid;
}

std::string uuid_text(const std::array<uint8_t, 16>& uuid) {
  std::string text;
  for (size_t i = 0; i < uuid.size(); ++i) {
    text += fmt::format("{}{:02x}", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", uuid[i]);
  }
  return text;
}

void append_u64(uint64_t value, std::string& out) {
  for (int shift = 0; shift < 64; shift += 8) out.push_back(static_cast<char>(value >> shift));
}

}  // namespace

GtidSet GtidSet::parse(std::string_view text) {
  GtidSet set;
  for (const std::string_view entry : split(text, ',')) {
    if (entry.find(':') != std::string_view::npos) {
      set.parse_mysql(entry);
    } else if (!entry.empty()) {
      set.add(parse_mariadb(entry));
    }
  }
  if (!set.intervals_.empty() && !set.domains_.empty())
    throw DecodeError("the GTID set mixes MySQL's and MariaDB's forms");
  return set;
}

void GtidSet::parse_mysql(std::string_view entry) {
  const auto parts = split(entry, ':');
  GtidOrigin origin{.uuid = parse_uuid(parts.front())};
  for (size_t i = 1; i < parts.size(); ++i) {
    const bool is_tag = !parts[i].empty() && parts[i].front() > '9' && i + 1 < parts.size();
    if (is_tag) {
      origin.tag = parse_tag(parts[i]);
      continue;
    }
    const auto bounds = split(parts[i], '-');
    uint64_t first = 0;
    uint64_t last = 0;
    if (bounds.size() > 2 || !read_number(bounds.front(), first) || !read_number(bounds.back(), last)) {
      reject(parts[i], "a number or a range such as 1-5");
    }
    add_interval(origin, first, last + 1);
  }
}

std::string GtidSet::text() const {
  std::string text;
  const GtidOrigin* previous = nullptr;
  for (const auto& [origin, intervals] : intervals_) {
    if (previous == nullptr || previous->uuid != origin.uuid) text += "," + uuid_text(origin.uuid);
    if (!origin.tag.empty()) text += ":" + origin.tag;
    for (const auto& [first, end] : intervals) {
      text += end == first + 1 ? fmt::format(":{}", first) : fmt::format(":{}-{}", first, end - 1);
    }
    previous = &origin;
  }
  for (const auto& [domain, last] : domains_) text += fmt::format(",{}-{}-{}", domain, last.server_id, last.sequence);
  return text.erase(0, 1);
}

std::string GtidSet::encode() const {
  const bool tagged = std::ranges::any_of(intervals_, [](const auto& entry) { return !entry.first.tag.empty(); });
  std::string bytes;
  append_u64(tagged ? intervals_.size() << 8 | kTaggedMarks : intervals_.size(), bytes);
  for (const auto& [origin, intervals] : intervals_) {
    bytes.append(origin.uuid.begin(), origin.uuid.end());
    if (tagged) bytes += static_cast<char>(origin.tag.size() * 2) + origin.tag;
    append_u64(intervals.size(), bytes);
    for (const auto& [first, end] : intervals) {
      append_u64(first, bytes);
      append_u64(end, bytes);
    }
  }
  return bytes;
}

void GtidSet::add(const Gtid& gtid) {
  if (const auto* mysql = std::get_if<MysqlGtid>(&gtid)) {
    add_interval(mysql->origin, mysql->number, mysql->number + 1);
  } else {
    const auto& mariadb = std::get<MariadbGtid>(gtid);
    domains_[mariadb.domain] = mariadb;
  }
}

void GtidSet::add_interval(const GtidOrigin& origin, uint64_t first, uint64_t end) {
  if (first == 0 || first >= end || end > kNumberLimit) {
    reject(fmt::format("{}-{}", first, end - 1), "a rising range of numbers from 1 up");
  }
  Intervals& intervals = intervals_[origin];
  auto next = intervals.upper_bound(first);
  const bool extends = next != intervals.begin() && std::prev(next)->second >= first;
  const auto grown = extends ? std::prev(next) : intervals.emplace_hint(next, first, end);
  for (; next != intervals.end() && next->first <= end; next = intervals.erase(next)) end = std::max(end, next->second);
  grown->second = std::max(grown->second, end);
}

bool GtidSet::holds(const Gtid& gtid) const {
  const auto* wanted = std::get_if<MysqlGtid>(&gtid);
  const auto ours = wanted != nullptr ? intervals_.find(wanted->origin) : intervals_.end();
  if (ours == intervals_.end()) return false;
  const auto next = ours->second.upper_bound(wanted->number);
  return next != ours->second.begin() && std::prev(next)->second > wanted->number;
}

bool GtidSet::contains(const GtidSet& other) const {
  for (const auto& [origin, intervals] : other.intervals_) {
    const auto ours = intervals_.find(origin);
    if (ours == intervals_.end()) return false;
    for (const auto& [first, end] : intervals) {
      const auto next = ours->second.upper_bound(first);
      if (next == ours->second.begin() || std::prev(next)->second < end) return false;
    }
  }
  return std::ranges::all_of(other.domains_, [this](const auto& entry) {
    const auto ours = domains_.find(entry.first);
    return ours != domains_.end() && ours->second.sequence >= entry.second.sequence;
  });
}

}  // namespace tailrace::binlog
