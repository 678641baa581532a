#include "test/harness/replication.hpp"

#include <fmt/core.h>

namespace tailrace::test {

void replicate(const Sandbox& box, const Mysql& replica) {
  const auto* statement =
      replica.is_mariadb() || replica.kind() == "mysql-5.7"
          ? "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = '{}', MASTER_PASSWORD = '{}', "
            "/*M! MASTER_USE_GTID = slave_pos */ /*!50700 MASTER_AUTO_POSITION = 1 */; START SLAVE"
          : "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}, SOURCE_USER = '{}', "
            "SOURCE_PASSWORD = '{}', GET_SOURCE_PUBLIC_KEY = 1, SOURCE_AUTO_POSITION = 1; START REPLICA";
  replica.sql(fmt::format(fmt::runtime(statement), box.source->port(), box.database, kPassword));
}

}  // namespace tailrace::test
