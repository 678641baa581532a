#include "lib/engine/delivery/backlogs.hpp"

#include "test/catch.hpp"

namespace tailrace::test {
namespace {

using Refs = std::set<DocumentRef>;

Refs numbered_refs(size_t count, const std::string& prefix = "") {
  Refs refs;
  for (size_t number = 0; number < count; ++number) refs.insert({prefix + std::to_string(number)});
  return refs;
}

DirtyKeys film_lookups(std::set<Tuple> values) {
  DirtyKeys keys;
  keys.lookups[{"films", {"shop", "film"}, {}, {"id"}}] = std::move(values);
  return keys;
}

struct BacklogFixture {
  void bounce(Refs written, Refs deleted = {}) {
    backlogs.take_back({&films, "it is blocked", false, std::move(written), std::move(deleted)});
  }
  Backlog stored() const { return backlogs.durable().at("films"); }

  const Target films{"films"};
  const Target actors{"actors"};
  const Outage locked{"a row is locked"};
  Health health;
  Wakeup wakeup;
  Backlogs backlogs{{}, health, wakeup};
};

TEST_CASE_METHOD(BacklogFixture, "a parked target keeps its actions as keys, and those of others pass") {
  bounce({{"1"}});
  Actions actions;
  actions.erase({&films, "2", "north"});
  actions.reject({&films, "3"}, "it is no JSON");
  actions.erase({&actors, "4"});
  Actions rest;
  const Actions& passed = backlogs.divert(actions, false, rest);

  REQUIRE(passed.size() == 1);
  CHECK(passed[0].address.target == &actors);
  CHECK(stored().keys.rechecks.at("films") == Refs{{"1"}, {"3"}});
  CHECK(stored().deleted == Refs{{"2", "north"}});
  CHECK(health.troubles().at(0).index == "films");
}

TEST_CASE_METHOD(BacklogFixture, "keys stay in the checkpoint until their retry is delivered") {
  bounce({{"1"}}, {{"2"}});
  const Backlog before = stored();
  const Backlog retried = backlogs.begin_retry("films");
  CHECK(retried.keys == before.keys);
  CHECK(retried.deleted == before.deleted);
  CHECK(backlogs.due().empty());
  CHECK(stored() == before);

  SECTION("the retry is delivered") {
    CHECK(!backlogs.end_retry("films"));
    CHECK(!backlogs.is_parked("films"));
    CHECK(backlogs.durable().empty());
    CHECK(health.troubles().empty());
  }
  SECTION("the sink gives it back") {
    bounce({{"1"}}, {{"2"}});
    CHECK(!backlogs.end_retry("films"));
    CHECK(backlogs.is_parked("films"));
    CHECK(stored() == before);
  }
  SECTION("its rows cannot be read") {
    backlogs.fail_retry("films", locked, 0s);
    const Backlog half = backlogs.begin_retry("films");
    CHECK(half.keys.size() + half.deleted.size() == 1);
    CHECK(stored().keys == before.keys);
    CHECK(stored().deleted == before.deleted);
  }
  SECTION("the reader is stopped") {
    backlogs.cancel_retries();
    CHECK(backlogs.due() == std::vector<std::string>{"films"});
    CHECK(stored() == before);
  }
}

TEST_CASE_METHOD(BacklogFixture, "only the reader's actions reach a parked target during a retry") {
  bounce({{"1"}});
  backlogs.begin_retry("films");
  Actions actions;
  actions.erase({&films, "1"});
  Actions from_stream;
  Actions from_reader;
  CHECK(backlogs.divert(actions, false, from_stream).empty());
  CHECK(backlogs.divert(actions, true, from_reader).size() == 1);
}

TEST_CASE_METHOD(BacklogFixture, "a target is parked by three failed reads in a row, and not by one row") {
  backlogs.defer("films", film_lookups({{"1"}}), locked, false);
  DirtyKeys fresh = film_lookups({{"1"}, {"2"}});
  backlogs.divert("films", fresh);
  CHECK(fresh == film_lookups({{"2"}}));

  backlogs.note_success("films");
  backlogs.defer("films", film_lookups({{"3"}}), locked, false);
  backlogs.defer("films", film_lookups({{"4"}}), locked, false);
  CHECK(!backlogs.is_parked("films"));
  backlogs.defer("films", film_lookups({{"5"}}), locked, false);
  CHECK(backlogs.is_parked("films"));
  backlogs.divert("films", fresh);
  CHECK(fresh.empty());
  CHECK(stored().keys.size() == 5);
}

TEST_CASE_METHOD(BacklogFixture, "an overflow drops keys but no deletes, and ends in a reconcile after the deletes") {
  const Refs deleted = numbered_refs(100, "gone-");
  bounce(numbered_refs(25'000), deleted);
  CHECK(stored().overflowed);
  CHECK(stored().keys.size() < 10);
  CHECK(stored().deleted == deleted);

  Refs retried;
  bool needs_reconcile = false;
  for (int retry = 0; retry < 10 && !needs_reconcile; ++retry) {
    retried.merge(backlogs.begin_retry("films").deleted);
    needs_reconcile = backlogs.end_retry("films");
  }
  REQUIRE(needs_reconcile);
  CHECK(std::ranges::includes(retried, deleted));
  CHECK(stored().overflowed);
  backlogs.reconcile_queued("films");
  CHECK(!backlogs.owes("films"));
}

TEST_CASE_METHOD(BacklogFixture, "the bound on keys is for all targets together, and costs the largest its keys") {
  bounce(numbered_refs(18'000));
  backlogs.take_back({&actors, "it is blocked", false, numbered_refs(6000)});
  CHECK(stored().overflowed);
  CHECK(backlogs.durable().at("actors").keys.size() == 6000);
}

TEST_CASE_METHOD(BacklogFixture, "a stored backlog is tried at once, and does not park its target") {
  bounce({{"1"}});
  const Backlogs restarted{backlogs.durable(), health, wakeup};
  CHECK(!restarted.is_parked("films"));
  CHECK(restarted.due() == std::vector<std::string>{"films"});
  CHECK(restarted.durable() == backlogs.durable());
}

TEST_CASE_METHOD(BacklogFixture, "a suspended target is not retried, and is stored as one that needs a reconcile") {
  bounce({{"1"}}, {{"2"}});
  backlogs.suspend("films");
  CHECK(backlogs.is_parked("films"));
  CHECK(backlogs.due().empty());
  CHECK(stored().overflowed);
  CHECK(stored().keys.empty());
  CHECK(health.troubles().empty());
  backlogs.forget("films");
  CHECK(!backlogs.is_parked("films"));
}

}  // namespace
}  // namespace tailrace::test
