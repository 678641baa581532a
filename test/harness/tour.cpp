#include "test/harness/tour.hpp"

#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

void insist(const Verdict& verdict) {
  if (!verdict) throw std::runtime_error(verdict.detail);
}

}  // namespace

void take_tour(const Sandbox& box, Settings settings, const Launch& launch) {
  const auto run = [&](const Arguments& arguments) { return box.run(arguments, launch); };
  const Arguments sync{"sync", "--until", "end"};
  box.sql(R"(
    CREATE TABLE shop (id INT PRIMARY KEY, price DECIMAL(8,2), opened DATETIME, extra JSON);
    CREATE TABLE t (id INT PRIMARY KEY, shop_id INT, FOREIGN KEY (shop_id) REFERENCES shop (id) ON DELETE CASCADE);
    INSERT INTO shop VALUES (1, 1.10, '2024-01-02', '[]'), (2, NULL, NULL, NULL);
    INSERT INTO t VALUES (1, 1), (2, 1), (3, 2), (4, 2))");
  write_file(box.folder / "shop.json", R"({"mappings":{"properties":{"id":{"type":"keyword"}}}})");
  settings.state = "index = '" + box.index("state") + "'";

  settings.rules = box.rule("t", "pipeline = 'no such/one'");
  box.configure(settings);
  insist(run({"check"}).refused("no ingest pipeline"));

  // Two lists may hold more rows than an index allows by default.
  const std::string items = "[[rule.embed]]\ntable = 't'\nmany = true\non = { id = 'shop_id' }\nfield = ";
  settings.rules =
      box.rule() + box.rule("shop", "write = 'update'\nmapping = 'shop.json'\n" + items + "'a'\n" + items + "'b'");
  box.configure(settings);
  insist(run({"check"}).ok());
  insist(run(sync).ok());
  box.sql("DELETE FROM shop WHERE id = 2; ALTER TABLE t ADD note TEXT; UPDATE t SET note = 'new'");
  insist(run(sync).ok());
  insist(run({"check"}).ok());
  insist(run({"explain", box.index(), "1"}).ok());
  insist(run({"reindex", box.index()}).ok());
  insist(run({"verify"}).ok());
  insist(box.in_sync());
}

}  // namespace tailrace::test
