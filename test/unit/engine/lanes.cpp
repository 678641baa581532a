#include "lib/sink/lanes.hpp"

#include <sstream>

#include "lib/sink/job_share.hpp"
#include "test/catch.hpp"

namespace tailrace::test {
namespace {

TEST_CASE("the delete of an old copy leaves the dead letter to the write that follows it") {
  const Target films{"films"};
  Lanes lanes{{.lanes = 1}, Versions{1, 0}, {{{"films", "7"}, {"south", "it has a bad date"}}}};
  lanes.versions().ceiling_stored(100);
  const auto deliver_one = [&] {
    Buffer body;
    REQUIRE(lanes.take(0, body).actions == 1);
    lanes.settle(0, {bulk::Reply::Kind::items, "", {bulk::Item{}}}, 0, Lanes::Returning::never);
  };
  Actions actions;
  actions.erase({&films, "7", "north"});
  lanes.push(actions[0], Purpose::change);

  SECTION("a write follows") {
    actions.put(Verb::index, {&films, "7", "south"}, "", [](Buffer& out) { out.append("{}"); });
    lanes.push(actions[1], Purpose::change);
    deliver_one();
    CHECK(lanes.dead_letters().size() == 1);
    deliver_one();
    CHECK(lanes.dead_letters().empty());
  }
  SECTION("another delete follows") {
    actions.erase({&films, "7", "south"});
    lanes.push(actions[1], Purpose::repair);
    deliver_one();
    CHECK(lanes.dead_letters().empty());
  }
  SECTION("none does") {
    deliver_one();
    CHECK(lanes.dead_letters().empty());
  }
}

TEST_CASE("after a summary with a failure, the request is sent again at once, and the next ones ask for items too") {
  const Target films{"films"};
  Lanes lanes{{.lanes = 1, .summary_actions = 2, .itemized_requests = 2}, Versions{1, 0}, {}};
  lanes.versions().ceiling_stored(100);
  const auto send = [&](std::initializer_list<const char*> new_ids) {
    Actions actions;
    for (const char* id : new_ids) actions.erase({&films, id});
    for (size_t at = 0; at < actions.size(); ++at) lanes.push(actions[at], Purpose::change);
    Buffer body;
    return lanes.take(0, body).detail;
  };
  const auto answer = [&](bulk::Reply::Kind kind, size_t items) {
    return lanes.settle(0, {kind, "", std::vector<bulk::Item>(items)}, 0, Lanes::Returning::always);
  };
  REQUIRE(send({"a", "b"}) == bulk::Detail::summary);
  CHECK(answer(bulk::Reply::Kind::some_failed, 0).trouble.empty());
  CHECK(lanes.delivered() == 0);
  CHECK(send({}) == bulk::Detail::items);
  answer(bulk::Reply::Kind::items, 2);
  CHECK(lanes.delivered() == 2);
  CHECK(send({"c", "d"}) == bulk::Detail::items);
  answer(bulk::Reply::Kind::items, 2);
  CHECK(send({"e", "f"}) == bulk::Detail::summary);
  answer(bulk::Reply::Kind::items, 2);
  CHECK(send({"g"}) == bulk::Detail::items);
}

template <size_t Count>
struct SomeLanes {
  SomeLanes() { lanes.versions().ceiling_stored(1000); }

  void put(const std::string& id, const std::string& body, Purpose purpose, const std::string& routing = "") {
    Actions actions;
    actions.put(Verb::index, {&films, id, routing}, "", [&](Buffer& out) { out.append(body); });
    lanes.push(actions[0], purpose);
  }

  // Returns the bodies of the lane's next request, one after another.
  std::string send(size_t lane, size_t job_share = SIZE_MAX) {
    Buffer body;
    in_flight.at(lane) = lanes.take(lane, body, job_share).actions;
    std::istringstream lines{std::string{body.view()}};
    std::string bodies;
    for (std::string line; std::getline(lines, line);) bodies += line.starts_with('{') ? "" : line;
    return bodies;
  }

  void answer(size_t lane, bulk::Verdict verdict = bulk::Verdict::done) {
    const std::vector<bulk::Item> items(in_flight.at(lane), {verdict});
    lanes.settle(lane, {bulk::Reply::Kind::items, "", items}, 0, Lanes::Returning::never);
  }

  std::string deliver(size_t job_share = SIZE_MAX, bulk::Verdict verdict = bulk::Verdict::done) {
    auto bodies = send(0, job_share);
    answer(0, verdict);
    return bodies;
  }

  const Target films{"films"};
  Lanes lanes{{.lanes = Count}, Versions{1, 0}, {}};
  std::array<size_t, Count + 1> in_flight{};
};

using OneLane = SomeLanes<1>;
using TwoLanes = SomeLanes<2>;

TEST_CASE_METHOD(TwoLanes, "a free lane takes any action, except for an id that is not finished") {
  put("a", "a", Purpose::change);
  REQUIRE(send(0) == "a");
  put("a", "A", Purpose::change);
  put("b", "b", Purpose::change);
  CHECK(send(1) == "b");
  answer(1);
  CHECK(!lanes.ready(1));
  CHECK(lanes.delivered() == 0);

  answer(0, bulk::Verdict::retry);
  CHECK(!lanes.ready(1));
  CHECK(deliver() == "a");
  CHECK(deliver() == "A");
  CHECK(lanes.delivered() == 3);
  CHECK(lanes.figures().held_bytes == 0);

  put("a", "1", Purpose::change);
  CHECK(send(1) == "1");
}

TEST_CASE_METHOD(TwoLanes, "a failed index gets back the actions that wait behind one in flight") {
  put("a", "a", Purpose::change);
  REQUIRE(send(0) == "a");
  put("a", "A", Purpose::change, "north");
  put("a", "B", Purpose::change, "south");
  put("b", "b", Purpose::change);
  REQUIRE(send(1) == "b");
  const auto settlement =
      lanes.settle(1, {bulk::Reply::Kind::items, "", {{bulk::Verdict::blocked}}}, 0, Lanes::Returning::always);
  CHECK(settlement.returned.at(0).written.size() == 3);
  CHECK(lanes.delivered() == 0);

  put("a", "C", Purpose::change, "south");
  answer(0);
  CHECK(lanes.delivered() == 4);
  CHECK(deliver() == "C");
  CHECK(lanes.figures().held_bytes == 0);
}

TEST_CASE_METHOD(TwoLanes, "many actions are shared out evenly, but jobs do not crowd out a change") {
  const std::string body(1000, 'x');
  for (int id = 0; id < 999; ++id) put(std::to_string(id), body, Purpose::repair);
  put("live", "L", Purpose::change);
  CHECK(send(0).starts_with('L'));
  send(1);
  CHECK(in_flight == std::array<size_t, 3>{502, 498, 0});
}

TEST_CASE_METHOD(OneLane, "the express lane takes only changes, and only while jobs are in their way") {
  constexpr size_t kExpress = 1;
  const auto purpose = GENERATE(Purpose::change, Purpose::repair);
  put("a", "a", purpose);
  REQUIRE(send(0) == "a");
  put("b", "b", Purpose::repair);
  CHECK(!lanes.ready(kExpress));
  put("c", "C", Purpose::change);
  REQUIRE(lanes.ready(kExpress) == (purpose == Purpose::repair));
  if (purpose != Purpose::repair) return;
  CHECK(send(kExpress) == "C");

  answer(kExpress, bulk::Verdict::retry);
  answer(0);
  put("d", "D", Purpose::change);
  CHECK(send(kExpress) == "C");
}

TEST_CASE_METHOD(OneLane, "a change passes the actions of jobs, but none for its own id") {
  for (const char* id : {"a", "b", "c", "d"}) put(id, id, Purpose::repair);
  SECTION("another id") {
    put("x", "X", Purpose::change);
    CHECK(deliver(0) == "Xab");
    CHECK(lanes.delivered() == 2);
  }
  SECTION("it replaces the job's action") {
    put("d", "D", Purpose::change);
    CHECK(deliver(0) == "Dab");
    CHECK(deliver() == "c");
    CHECK(lanes.delivered() == 5);
  }
  SECTION("it cannot replace the job's action") {
    put("d", "D", Purpose::change, "north");
    CHECK(deliver(0) == "dab");
    CHECK(deliver() == "Dc");
  }
  SECTION("the job's action is sent again") {
    CHECK(deliver(0, bulk::Verdict::retry) == "a");
    put("a", "A", Purpose::change);
    CHECK(deliver() == "abcd");
    CHECK(deliver() == "A");
  }
}

TEST_CASE_METHOD(OneLane, "a write is dropped only if the sink has acknowledged the same one last") {
  put("a", "1", Purpose::repair);
  REQUIRE(deliver() == "1");
  std::string wanted = "1";
  SECTION("nothing came between") { wanted = ""; }
  SECTION("the index may have changed") { films.forget_writes(); }
  SECTION("a repair is replaced by the change") { put("a", "1", Purpose::repair); }
  SECTION("a known change came between") {
    put("a", "2", Purpose::known_change);
    deliver();
  }
  SECTION("a write has failed") {
    put("a", "2", Purpose::change);
    deliver(0, bulk::Verdict::refused);
  }
  SECTION("it was deleted") {
    Actions actions;
    actions.erase({&films, "a", "north"});
    lanes.push(actions[0], Purpose::change);
    deliver();
  }
  put("a", "1", Purpose::change);
  CHECK(deliver() == wanted);
  CHECK(lanes.delivered() == lanes.submitted());
}

TEST_CASE("beside changes, a job's requests are short, but not so short that their overhead counts most") {
  const auto overhead = GENERATE(2ms, 100ms);
  const auto time_of = [&](size_t bytes) { return overhead + std::chrono::microseconds{bytes / 4}; };
  const Clock::time_point now{1h};
  JobShare share;
  CHECK(share.next(now) == SIZE_MAX);
  share.note_change(now);
  size_t bytes = 0;
  for (int request = 0; request < 250; ++request) {
    bytes = share.next(now);
    share.note_reply(bytes, bytes, time_of(bytes));
  }
  CHECK(time_of(bytes) > 3 * overhead);
  CHECK(time_of(bytes) <= std::max<std::chrono::microseconds>(15ms, 5 * time_of(32 << 10)));
  CHECK(share.next(now + 2min) == SIZE_MAX);
}

}  // namespace
}  // namespace tailrace::test
