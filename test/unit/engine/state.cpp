#include <boost/json/parse.hpp>

#include "lib/engine/jobs/job_queue.hpp"
#include "lib/state/checkpoint.hpp"
#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"

namespace tailrace::test {
namespace {

using Kind = Job::Kind;

// It stands for the files that users have: a new format gets a new fixture, and this one must go on opening.
std::string fixture() { return read_file(TAILRACE_SOURCE_DIR "/test/data/checkpoint/format-1.json"); }

TEST_CASE("a checkpoint of format 1 opens whole and is saved as it was") {
  const auto checkpoint = parse_checkpoint(fixture(), "a test");
  CHECK(checkpoint.stream.position.value_or(LogPosition{}).text() == "binlog.000042:4294967300");
  CHECK(checkpoint.stream.catalog->at({"shop", "film"})->columns.size() == 2);
  CHECK(checkpoint.jobs.at(0).cursor.values == Tuple{std::string{"\0\xff", 2}, "a b"});
  CHECK(checkpoint.dead_letters.at({"films", "Amélie"}).routing == "eu");
  CHECK(checkpoint.version_ceiling == 1709200800000100001);

  const auto saved = serialize(checkpoint);
  CHECK(boost::json::parse(saved) == boost::json::parse(fixture()));
  CHECK(serialize(parse_checkpoint("\xef\xbb\xbf" + replace_all(fixture(), "\n", "\r\n"), "a test")) == saved);
}

TEST_CASE("the schema describes checkpoints") {
  CHECK(conforms(fixture(), "checkpoint"));
  CHECK(conforms(serialize({}), "checkpoint"));
  CHECK_FALSE(conforms(replace_all(fixture(), "1709200801", "null"), "checkpoint"));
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
    CHECK_THROWS_WITH(parse_checkpoint(replace_all(whole, from, to), "a test"),
                      ContainsSubstring("in a test is damaged"));
  }
  CHECK_THROWS_WITH(parse_checkpoint(R"({"format":2})", "a test"), ContainsSubstring("has format 2"));
}

struct BoardFixture {
  JobQueue::Id reconcile(const char* table) {
    return board.add(reconcile_job("films", TableName{"shop", table}, false, ""));
  }
  std::vector<JobQueue::Id> begin(Clock::duration later = 0s) {
    std::vector<JobQueue::Id> ids;
    for (const auto& entry : board.begin_due(Clock::now() + later)) ids.push_back(entry.id);
    return ids;
  }

  Wakeup bell;
  JobQueue board{{}, bell};
};

TEST_CASE_METHOD(BoardFixture, "triggers during a pass queue one more pass, which rests first") {
  const auto first = reconcile("a");
  CHECK(begin(-1min) == std::vector{first});
  const auto second = reconcile("a");
  CHECK(second != first);
  CHECK(reconcile("b") == second);
  CHECK(board.durable().back().tables.size() == 2);
  CHECK(begin(1h).empty());

  board.finish(first, 0);
  CHECK(begin(3min).empty());
  SECTION("until its time") { CHECK(begin(5min) == std::vector{second}); }
  SECTION("unless someone waits for it") {
    const auto verify = board.add({.kind = Kind::verify, .target = "films"});
    CHECK(begin() == std::vector{second, verify});
    CHECK(board.durable().back().kind == Kind::reconcile);
  }
}

TEST_CASE_METHOD(BoardFixture, "a reconcile waits for the backfill of its index, and four of a kind run at once") {
  for (const char* target : {"films", "b", "c", "d", "e"}) board.add({.target = target});
  reconcile("a");
  CHECK(begin() == std::vector<JobQueue::Id>{1, 2, 3, 4});
  board.finish(1, 0);
  CHECK(begin() == std::vector<JobQueue::Id>{5, 6});
}

TEST_CASE_METHOD(BoardFixture, "progress is stored only once it is delivered") {
  const auto id = board.add({.target = "films"});
  begin();
  board.advance(id, {.target = "films", .rows_done = 10}, 10, 0);
  board.finish(id, 20);
  board.settle(9);
  CHECK(board.durable().at(0).rows_done == 0);
  board.settle(19);
  CHECK(board.durable().at(0).rows_done == 10);
  board.settle(20);
  CHECK(board.durable().empty());
}

TEST_CASE_METHOD(BoardFixture, "a flood of narrow jobs gives way to one reconcile") {
  Job cascade{.kind = Kind::cascade, .target = "films"};
  for (int value = 0; value < 600; ++value) cascade.values.insert({std::to_string(value)});
  for (int count = 0; count < 60; ++count) board.add(cascade);
  const auto jobs = board.durable();
  CHECK(jobs.size() == 51);
  CHECK((jobs.back().kind == Kind::reconcile && jobs.back().sweep));
}

}  // namespace
}  // namespace tailrace::test
