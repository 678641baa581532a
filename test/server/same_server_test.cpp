// One address that leads to two servers.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("the table reader refuses another server than the stream's", "[mysql-8.4][mariadb][slow]") {
  const Sandbox box;
  // As the nodes of a cluster may, the two share an id.
  const auto other = own_mysql({"--server-id=" + box.sql("SELECT @@server_id").at(0).at(0)});
  other->create(box.database);
  other->sql(kItems + add_items(3, 100), box.database);

  TcpProxy link(box.source->port());
  box.begin(kItems + add_items(3) + "CREATE TABLE noise (n INT);", {.source_url = box.source_url(link.port())});
  auto service = box.start();
  // A stream that idles looks at the address again, and would take the change for a failover.
  std::string noise;
  for (int i = 0; i < 600; ++i) noise += "INSERT INTO noise VALUES (1); DO SLEEP(0.2);";
  auto writer = box.sql_in_background(noise);
  box.sql(add_items(3, 3));
  REQUIRE(box.converges(service));

  link.retarget(other->port());
  for (const auto& row :
       box.sql("SELECT id FROM information_schema.processlist WHERE user = DATABASE() AND command = 'Sleep'")) {
    box.sql("KILL " + row.at(0));
  }
  const auto before = box.expected();
  box.sql("TRUNCATE t;" + add_items(1));
  CHECK(service.logs("led to another server"));
  CHECK(box.holds(before));

  link.retarget(box.source->port());
  CHECK(box.converges(service));
}

}  // namespace tailrace::test
