// The service stays within its memory while it writes to a real sink, also when that stops taking writes.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

Verdict has_stayed_within_bounds([[maybe_unused]] const Process& service) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  return {};  // A sanitizer's own memory would be counted too.
#else
  const auto status = output_of({"grep", "VmHWM", fmt::format("/proc/{}/status", service.pid())});
  return {std::stoi(status.substr(status.find(':') + 1)) < 128 * 1024, status};
#endif
}

}  // namespace

// Each has a server of its own, so that the other tests need not read past its transactions.

TEST_CASE("memory stays bounded while an index is filled, blocked and caught up", "[mysql-8.4][slow]") {
  const Sandbox box(own_mysql());
  box.sql(
      fmt::format("CREATE TABLE t (id INT PRIMARY KEY, qty INT, filler TEXT); CREATE TABLE u (id INT PRIMARY KEY);"
                  "INSERT INTO t SELECT n, 0, REPEAT('x', 6000) FROM {}",
                  sequence(25'000)));
  write_file(box.folder / "index.json", R"({"mappings":{"properties":{"filler":{"type":"object","enabled":false}}}})");
  box.configure({.rules = box.rule("t", "mapping = 'index.json'") + box.rule("u")});
  const auto block = [&](const char* blocked) {
    box.search.call("PUT", '/' + box.index() + "/_settings", fmt::format(R"({{"index.blocks.write":{}}})", blocked));
  };
  const auto all_have = [&](int qty) {
    return eventually(
        [&] { return box.search.count(box.index(), fmt::format(R"({{"term":{{"qty":{}}}}})", qty)) == 25'000; });
  };

  auto service = box.start();
  REQUIRE(all_have(0));
  block("true");
  box.sql("UPDATE t SET qty = 1; INSERT INTO u VALUES (1)");
  CHECK(box.converges(service, "u"));
  block("null");
  CHECK(all_have(1));
  CHECK(has_stayed_within_bounds(service));
}

TEST_CASE("memory and the checkpoint stay bounded in a cascade from many rows to many tables", "[mysql-8.4][slow]") {
  constexpr int kChildren = 20;
  const Sandbox box(own_mysql());
  std::string tables =
      "CREATE TABLE p (id CHAR(36) PRIMARY KEY); INSERT INTO p SELECT UUID() FROM " + sequence(45'000) + ';';
  for (int n = 0; n < kChildren; ++n) {
    tables += fmt::format(
        "CREATE TABLE c{0} (id INT PRIMARY KEY AUTO_INCREMENT, p CHAR(36), FOREIGN KEY (p) REFERENCES "
        "p (id) ON DELETE CASCADE); INSERT INTO c{0} (p) SELECT id FROM p LIMIT 5;",
        n);
  }
  box.begin(tables, {.rules = fmt::format("[[rule]]\ntable_pattern = 'c[0-9]+'\nindex = '{}'\nid_prefix = '{{table}}-'",
                                          box.index())});

  auto service = box.start();
  box.sql("DELETE FROM p");
  size_t largest_checkpoint = 0;
  CHECK(eventually([&] {
    largest_checkpoint = std::max(largest_checkpoint, box.checkpoint().size());
    return box.search.count(box.index()) == 0;
  }));
  CHECK(largest_checkpoint < 2'000'000);
  CHECK(has_stayed_within_bounds(service));
}

}  // namespace tailrace::test
