#include "protocol/binlog/stream.hpp"

#include <fmt/core.h>

#include <map>

#include "protocol/binlog/layout.hpp"
#include "protocol/binlog/rows.hpp"
#include "test/catch.hpp"
#include "test/unit/binlog/fixtures.hpp"

namespace tailrace::binlog {
namespace {

using Lines = std::vector<std::string>;

std::string text_of(Row row) {
  std::string text;
  for (const Cell& cell : row) text += fmt::format(",{}", cell.has_value() ? cell.text : cell.known() ? "NULL" : "?");
  return "(" + text.erase(0, 1) + ")";
}

// Writes a line for each group.
struct Recorder : Handler {
  void file_started(const Position& position, uint32_t, uint32_t) override { files.push_back(position.text()); }
  void begin(const Group& group) override {
    lines.push_back(group.xid.empty() ? "" : "xa " + group.xid + " ");
    groups.push_back(group);
  }
  void* table_map(const TableMap& map) override {
    if (map.table == "other") return nullptr;
    const Table table = table_from(map);
    std::vector<size_t> all;
    while (all.size() < table.columns.size()) all.push_back(all.size());
    return (tables[std::string(map.key)] = RowDecoder::make(map, table, all).decoder).get();
  }
  void rows(void* table, const RowsEvent& event) override {
    auto& rows = *static_cast<RowDecoder*>(table);
    rows.open(event);
    while (const auto change = rows.next()) lines.back() += text_of(change->before) + text_of(change->after) + " ";
  }
  void statement(const Statement& statement) override {
    lines.back() += fmt::format("{}{} ", statement.in_transaction ? "inner " : "", statement.sql.substr(0, 6));
    if (statement.sql.starts_with("DELETE")) {
      context = fmt::format("{} {} {}", statement.database, statement.charset, statement.sql_mode);
    }
  }
  void savepoint(std::string_view name) override { lines.back() += fmt::format("savepoint {} ", name); }
  void rollback_to(std::string_view name) override { lines.back() += fmt::format("back to {} ", name); }
  void xa_outcome(std::string_view xid, bool committed) override {
    lines.back() += fmt::format("{} {} ", committed ? "keep" : "drop", xid);
  }
  void end(Outcome outcome) override {
    lines.back() += outcome == Outcome::committed ? "commit" : outcome == Outcome::prepared ? "prepare" : "rollback";
    ends.push_back(decoder.position());
    cut_off = decoder.group().cut_off;
    if (const auto& gtid = decoder.group().gtid) executed.add(*gtid);
  }
  void unknown(uint8_t type) override { unknown_types.push_back(type); }
  void idle() override { ++idles; }

  void feed(std::span<const std::string> events) {
    for (const std::string& event : events) decoder.feed(event);
  }

  Decoder decoder{*this, {"binlog.000001", 4}};
  std::map<std::string, std::unique_ptr<RowDecoder>> tables;
  Lines lines;
  Lines files;
  std::vector<Group> groups;
  std::vector<Position> ends;
  std::vector<int> unknown_types;
  GtidSet executed;
  std::string context;
  bool cut_off = false;
  int idles = 0;
};

// With no checksum.
std::string made_up(EventType type, uint32_t end_offset, const std::string& body, uint16_t flags = 0) {
  return little_endian(0, 4) + static_cast<char>(type) + little_endian(1, 4) +
         little_endian(Header::kSize + body.size(), 4) + little_endian(end_offset, 4) + little_endian(flags, 2) + body;
}
std::string rotate(const std::string& file, uint64_t offset) {
  return made_up(EventType::rotate, 0, little_endian(offset, 8) + file, Header::kArtificial);
}
std::string query(const std::string& sql, uint32_t end_offset = 0) {
  return made_up(EventType::query, end_offset, std::string(14, '\0') + sql);
}
std::string payload(const std::string& fields_and_data) {
  return made_up(EventType::transaction_payload, 0, fields_and_data);
}

size_t find_first(EventType type, const Lines& events) {
  return std::ranges::find(events, type, [](const std::string& event) { return EventType(event[4]); }) - events.begin();
}

const Lines kCommonGroups{
    "CREATE commit",
    "CREATE commit",
    "commit",
    "()(1,one) savepoint a`b ()(2,two) commit",
    "xa X'67',X'62',7 ()(3,three) prepare",
    "keep X'67',X'62',7 commit",
    "xa X'72',X'',1 (3,three)() prepare",
    "drop X'72',X'',1 commit",
};

Lines common_groups_and(const Lines& others) {
  Lines lines = kCommonGroups;
  lines.insert(lines.end(), others.begin(), others.end());
  return lines;
}

}  // namespace

TEST_CASE("MySQL's transactions of every kind each begin and end once") {
  Recorder log;
  log.feed(events_of("mysql-events"));
  CHECK(log.lines == common_groups_and({
                         "xa X'6f',X'',1 (2,two)() commit",
                         "(1,?)(1,thin) commit",
                         "inner DELETE commit",
                         "()(4,tagged) commit",
                         "()(5,compressed) (4,tagged)() commit",
                         "CREATE commit",
                         R"(()(1,{"key":"a long enough value"},[1]) commit)",
                         R"((1,{"key":"a long enough value"},[1])(1,?,[1]) commit)",
                         R"((1,{"key":"q"},[1])(1,{"key":"q"},[2]) commit)",
                         "inner CREATE ()(1) commit",
                     }));
  CHECK(log.context == "shop latin1 4");
  CHECK_THAT(log.executed.text(), ContainsSubstring(":3-19"));
  CHECK(log.executed.contains(GtidSet::parse("aaaaaaaa-0102-0304-0506-0708090a0bff:tag1:300")));
  CHECK(log.unknown_types.empty());
  for (const Group& group : log.groups) CHECK(group.commit_time_us.value_or(0) / 1'000'000 - group.timestamp < 10);
}

TEST_CASE("MariaDB's transactions of every kind each begin and end once") {
  Recorder log;
  log.feed(events_of("mariadb-events"));
  CHECK(log.lines == common_groups_and({
                         "(2,two)() commit",
                         "(1,?)(1,thin) commit",
                         "inner DELETE commit",
                         "commit",
                         "()(4,kept) savepoint s ()(5,undone) back to s commit",
                         "inner CREATE ()(1) commit",
                         "()(6,compressed) (6,compressed)(6,compressed again) (6,compressed again)() commit",
                         "ALTER  commit",
                     }));
  CHECK(log.context == "shop latin1 4");
  CHECK(log.executed.text() == "0-1-15,7-1-3");
  CHECK(log.decoder.mariadb());
}

TEST_CASE("each group starts where the one before ended, and a rotation moves to the next file") {
  Recorder log;
  log.feed(events_of(GENERATE("mysql-events", "mariadb-events")));
  for (size_t i = 1; i < log.groups.size(); ++i) CHECK(log.groups[i].start == log.ends[i - 1]);
  CHECK(log.decoder.position() == Position{"binlog.000003", 4});
}

TEST_CASE("a start inside a transaction is refused") {
  const Lines events = events_of("mysql-events");
  const EventType start = GENERATE(EventType::table_map, EventType::write_rows, EventType::xid, EventType::xa_prepare);
  Recorder log;
  log.decoder.feed(events[0]);
  CHECK_THROWS_WITH(log.decoder.feed(events[find_first(start, events)]),
                    ContainsSubstring("not at the start of a transaction"));
}

TEST_CASE("a group that a crash cut off is rolled back, before whatever follows") {
  const Lines events = events_of(GENERATE("mysql-events", "mariadb-events"));
  Recorder log;
  log.feed(std::span(events).first(find_first(EventType::xid, events)));
  const Position before = log.decoder.position();
  const size_t cut = log.lines.size() - 1;
  SECTION("a new file") { log.decoder.feed(events[0]); }
  SECTION("a new group") { log.decoder.feed(events[find_first(EventType::xid, events) + 1]); }
  CHECK(log.lines[cut].ends_with("(2,two) rollback"));
  CHECK(log.cut_off);
  CHECK(log.ends.back() == before);
}

TEST_CASE("a damaged event is refused with its place") {
  Lines events = events_of("mysql-events");
  Recorder log;
  SECTION("a flipped bit") {
    events[1].at(Header::kSize) ^= 1;
    CHECK_THROWS_WITH(log.feed(events), ContainsSubstring("binlog.000001:127: its checksum is wrong"));
  }
  SECTION("a missing byte") {
    events[1].pop_back();
    CHECK_THROWS_WITH(log.feed(events), ContainsSubstring("but its header says"));
  }
}

TEST_CASE("a file that the server is still writing passes its checksum") {
  std::string description = events_of("mysql-events")[0];
  description[Header::kSize - 2] |= Header::kFileInUse;
  Recorder log;
  log.decoder.feed(description);
  CHECK(log.files == Lines{"binlog.000001:127"});
}

TEST_CASE("each file says whether it has checksums") {
  const Lines events = events_of("mysql-events");
  std::string description = events[0];
  description[description.size() - 5] = 0;
  description.replace(13, 4, 4, '\0');  // As it is sent for a start in mid-file.
  Recorder log;
  log.feed(Lines{events.back(), rotate("binlog.000009", 500), description, query("DROP TABLE t", 600)});
  log.feed(events);
  CHECK(log.files == Lines{"binlog.000009:500", "binlog.000009:127"});
  CHECK(log.lines.front() == "DROP T commit");
}

TEST_CASE("offsets go on past 4 GiB") {
  constexpr uint64_t kWrap = uint64_t{1} << 32;
  Recorder log;
  log.feed(Lines{rotate("b.1", kWrap - 38), query("BEGIN", 0), query("COMMIT", 39)});
  CHECK(log.ends == std::vector<Position>{{"b.1", kWrap + 39}});
  log.decoder.feed(made_up(EventType::heartbeat, 700, "b.1"));
  CHECK(log.decoder.position().offset == kWrap + 700);
}

TEST_CASE("heartbeats move the position past skipped transactions") {
  Recorder log;
  log.decoder.feed(made_up(EventType::heartbeat, 900, "binlog.000001"));
  CHECK(log.decoder.position().offset == 900);
  log.decoder.feed(made_up(EventType::heartbeat_v2, 0,
                           "\x01\x0d"
                           "binlog.000001" +
                               from_hex("0203 fca206 00")));
  CHECK(log.decoder.position().offset == 1698);
  log.decoder.feed(made_up(EventType::heartbeat, 5000, "binlog.000000"));
  CHECK(log.decoder.position().offset == 1698);
  CHECK(log.idles == 3);

  log.feed(Lines{query("BEGIN"), made_up(EventType::heartbeat, 1736, "binlog.000001")});
  CHECK(log.idles == 3);
}

TEST_CASE("incidents and unknown events are reported unless they may be ignored") {
  Recorder log;
  log.feed(Lines{made_up(EventType::incident, 0, ""), made_up(EventType{99}, 0, "", Header::kIgnorable),
                 made_up(EventType{98}, 0, "")});
  CHECK(log.unknown_types == std::vector{26, 98});
}

TEST_CASE("a payload is read across the steps in which it is unpacked") {
  std::string inner = query("BEGIN");
  for (int i = 0; i < 5; ++i)
    inner += query("SAVEPOINT " + std::to_string(i)) + made_up(EventType::rows_query, 0, std::string(100'000, 'x'));
  const std::string uncompressed = from_hex("0203 fcff00 00");
  Recorder log;
  log.decoder.feed(payload(uncompressed + inner + query("ROLLBACK")));
  CHECK(log.lines == Lines{"savepoint 0 savepoint 1 savepoint 2 savepoint 3 savepoint 4 rollback"});
  CHECK_THROWS_WITH(log.decoder.feed(payload(uncompressed + inner.substr(0, 1000))),
                    ContainsSubstring("does not hold"));
}

TEST_CASE("a damaged payload is refused") {
  const Lines events = events_of("mysql-events");
  const std::string body = events[find_first(EventType::transaction_payload, events)].substr(Header::kSize);
  CHECK_THROWS_WITH(Recorder().decoder.feed(payload(body.substr(0, body.size() - 20))), ContainsSubstring("cut short"));
  CHECK_THROWS_WITH(Recorder().decoder.feed(payload(from_hex("020100 00 0102030405"))), ContainsSubstring("damaged"));
  CHECK_THROWS_WITH(Recorder().decoder.feed(payload(from_hex("020107 00"))), ContainsSubstring("algorithm 7"));
}

TEST_CASE("compressed data cannot claim more than it could hold") {
  const std::string event =
      made_up(EventType::compressed_query, 0, std::string(14, '\0') + from_hex("84 3fffffff 789c"));
  CHECK_THROWS_WITH(Recorder().decoder.feed(event), ContainsSubstring("claim to hold"));
}

}  // namespace tailrace::binlog
