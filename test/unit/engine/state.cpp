#include <boost/json/parse.hpp>

#include "lib/engine/stream/loading.hpp"
#include "lib/source/dump/position.hpp"
#include "lib/source/mysql/position.hpp"
#include "lib/source/poll/position.hpp"
#include "lib/source/postgres/logical/position.hpp"
#include "lib/source/postgres/position.hpp"
#include "lib/state/checkpoint.hpp"
#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"

namespace tailrace::test {
namespace {

// These stand for the files that users have. A new format gets a new fixture, and the old ones must go on opening.
std::string fixture(std::string_view format = "1") {
  return read_file(fmt::format("{}/test/data/checkpoint/format-{}.json", TAILRACE_SOURCE_DIR, format));
}

// Reads the position as each kind of source does.
Checkpoint open_whole(const std::string& text) {
  auto checkpoint = parse_checkpoint(text, "a test");
  checkpoint.position.as<mysql::StreamPosition>();
  checkpoint.position.as<polling::PollPosition>();
  checkpoint.position.as<postgres::QueuePosition>();
  return checkpoint;
}

bool is_saved_as(const Checkpoint& checkpoint, const std::string& text) {
  return boost::json::parse(serialize(checkpoint)) == boost::json::parse(text);
}

// Whether `whole` has all that `part` has.
bool includes(const boost::json::value& whole, const boost::json::value& part) {
  if (whole.is_array() && part.is_array()) return std::ranges::equal(whole.get_array(), part.get_array(), includes);
  if (!whole.is_object() || !part.is_object()) return whole == part;
  return std::ranges::all_of(part.get_object(), [&](const auto& member) {
    return whole.get_object().contains(member.key()) && includes(whole.at(member.key()), member.value());
  });
}

TEST_CASE("a checkpoint of format 1 opens whole, and loses nothing when it is saved") {
  const auto checkpoint = parse_checkpoint(fixture(), "a test");
  const auto stream = checkpoint.position.as<mysql::StreamPosition>();
  CHECK(stream.log.value_or(mysql::LogPosition{}).text() == "binlog.000042:4294967300");
  CHECK(stream.schemas->at({"shop", "film"})->columns.size() == 2);
  CHECK(checkpoint.position.as<polling::PollPosition>().cursors.at("films shop.film 9f2c").highest_at == 1709200800);
  CHECK(checkpoint.position.as<postgres::QueuePosition>().signatures->at({"shop", "film"}).at("id") == "1 integer");
  CHECK_FALSE(checkpoint.indices.at("films").unconfirmed);
  CHECK(checkpoint.jobs.at(0).cursor.values == Tuple{std::string{"\0\xff", 2}, "a b"});
  CHECK(checkpoint.dead_letters.at({"films", "Amélie"}).routing == "eu");
  CHECK(checkpoint.version_ceiling == 1709200800000100001);

  const auto saved = serialize(checkpoint);
  CHECK(includes(boost::json::parse(saved),
                 boost::json::parse(replace_all(fixture(), "\"format\": 1", "\"format\": 2"))));
  CHECK(serialize(parse_checkpoint("\xef\xbb\xbf" + replace_all(fixture(), "\n", "\r\n"), "a test")) == saved);
}

TEST_CASE("a checkpoint of format 2 is saved as it was") {
  const auto checkpoint = open_whole(fixture("2"));
  CHECK(checkpoint.backlogs.at("films").deleted.size() == 1);
  CHECK(is_saved_as(checkpoint, fixture("2")));
}

TEST_CASE("a checkpoint of format 2 keeps a slot's position, and every member that may be left out") {
  auto checkpoint = open_whole(fixture("2-slot"));
  checkpoint.position = SourcePosition{checkpoint.position.as<postgres::SlotPosition>()};
  CHECK(is_saved_as(checkpoint, fixture("2-slot")));
}

TEST_CASE("a checkpoint of format 2 keeps an unfinished import") {
  auto checkpoint = open_whole(fixture("2-import"));
  const SourcePosition progress{checkpoint.position.as<dump::ImportPosition>()};
  checkpoint.position = Loading::stored_in(checkpoint.position).added_to(progress);
  CHECK(is_saved_as(checkpoint, fixture("2-import")));
}

TEST_CASE("a source can tell a position of another kind") {
  const SourcePosition polled{polling::PollPosition{{{"films", {.after = "7"}}}}};
  for (const auto& position : {polled, SourcePosition::stored(polled.members())}) {
    CHECK(position.as<polling::PollPosition>().cursors.at("films").after == "7");
    CHECK_FALSE(position.is_of_another_kind_than<polling::PollPosition>());
    CHECK(position.is_of_another_kind_than<mysql::StreamPosition>());
    CHECK_FALSE(position.as<mysql::StreamPosition>().log);
  }
}

TEST_CASE("the schema describes checkpoints") {
  for (const char* format : {"2", "2-slot", "2-import"}) CHECK(conforms(fixture(format), "checkpoint"));
  CHECK(conforms(serialize(parse_checkpoint(fixture(), "a test")), "checkpoint"));
  CHECK(conforms(serialize({}), "checkpoint"));
  CHECK_FALSE(conforms(replace_all(fixture("2"), "1709200801", "null"), "checkpoint"));
}

TEST_CASE("a checkpoint that is cut, damaged or from the future is refused") {
  const auto whole = fixture();
  for (size_t size = 0; size <= whole.rfind('}'); size += 7) {
    REQUIRE_THROWS_AS(parse_checkpoint(whole.substr(0, size), "a test"), SetupError);
  }
  for (const auto& [from, to] : std::map<std::string, std::string>{{"\"dead_letters\"", "\"letters\""},
                                                                   {"4294967300", "-1"},
                                                                   {"1234567890", "12345678901"},
                                                                   {"\"refresh\"", "\"verify\""},
                                                                   {"CREATE TABLE", "CREATE"},
                                                                   {"true", "1"},
                                                                   {"\"films\", \"Amélie\"", "\"films\""}}) {
    CAPTURE(from);
    CHECK_THROWS_WITH(open_whole(replace_all(whole, from, to)), ContainsSubstring("is damaged"));
  }
  CHECK_THROWS_WITH(parse_checkpoint(R"({"format":3})", "a test"), ContainsSubstring("has format 3"));
}

}  // namespace
}  // namespace tailrace::test
