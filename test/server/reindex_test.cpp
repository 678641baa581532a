// A new generation of an index is built while searches go on.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Generations {
  void use_mapping(const std::string& note_type, const std::string& source_lines = {}) const {
    write_file(box.folder / "mapping.json",
               fmt::format(R"({{"mappings":{{"properties":{{"note":{{"type":"{}"}}}}}}}})", note_type));
    box.configure({.rules = box.rule("t", "mapping = 'mapping.json'"), .source = source_lines});
  }

  std::string generation(int n) const { return fmt::format("{}-{:06}", box.index(), n); }
  bool alias_is_on(int n) const { return box.search.indices(box.index()) == std::vector{generation(n)}; }

  Sandbox box;
  Arguments reindex{"reindex", box.index()};
};

}  // namespace

TEST_CASE_METHOD(Generations, "searches see a whole index all through a reindex under writes", "[mysql-8.4][mariadb]") {
  box.begin(kItems + add_items(3000, 1000));
  auto service = box.start();
  box.sql(add_items(1));
  REQUIRE(box.converges(service));

  use_mapping("keyword");
  auto load = box.sql_in_background(shuffle_items(1, 600));
  auto command = box.start(reindex);
  for (; command.running(); std::this_thread::sleep_for(50ms)) {
    // With no refresh of its own, as a user's search has none.
    const auto found =
        box.search.call("POST", '/' + box.index() + "/_count", R"({"query":{"range":{"id":{"gt":1000}}}})");
    REQUIRE(found["count"].integer() == 3000);
  }
  CHECK(command.wait().ok());
  REQUIRE(load.wait().ok());
  CHECK(box.converges(service));
  CHECK(alias_is_on(2));
  CHECK(box.search.count(box.index(), R"({"term":{"note":"item 2999"}})") == 1);
  CHECK(box.search.indices(box.index() + "-*").size() == 2);
}

TEST_CASE_METHOD(Generations, "a reindex carries on after SIGKILL", "[mysql-8.4]") {
  box.begin(kItems + add_items(5000));
  use_mapping("keyword", "max_rows_per_second = 500");
  auto first = box.start(reindex);
  REQUIRE(eventually([&] { return !box.search.documents(generation(2)).empty(); }));
  REQUIRE(first.kill());
  CHECK(alias_is_on(1));
  CHECK(conforms(box.checkpoint(), "checkpoint"));

  box.sql(shuffle_items(1, 100));
  use_mapping("keyword");
  REQUIRE(box.run(reindex).ok());
  CHECK(alias_is_on(2));
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Generations, "a generation with dead letters is not swapped in, and abort drops it", "[mysql-8.4]") {
  box.begin(kItems + add_items(5));
  use_mapping("long");
  CHECK(box.run(reindex).exited(3));
  CHECK(alias_is_on(1));
  box.configure();
  CHECK(box.run(reindex + Arguments{"--abort"}).ok());
  CHECK(box.search.indices(box.index() + "-*") == std::vector{generation(1)});
  CHECK(box.catch_up().ok());
  CHECK(box.in_sync());
}

TEST_CASE_METHOD(Generations, "a plain index is taken over only with force", "[mysql-8.4]") {
  box.search.call("PUT", '/' + box.index() + "/_doc/old", "{}");
  box.begin(kItems + add_items(5));
  CHECK(box.run(reindex).refused("--force"));
  CHECK(box.search.count(box.index()) == 6);
  REQUIRE(box.run(reindex + Arguments{"--force"}).ok());
  CHECK(box.search.indices(box.index()).at(0).starts_with(box.index() + "-0"));
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
