#include "lib/sink/lanes.hpp"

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
  SECTION("none does") {
    deliver_one();
    CHECK(lanes.dead_letters().empty());
  }
}

}  // namespace
}  // namespace tailrace::test
