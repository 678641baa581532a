#include "test/harness/source.hpp"

#include <fmt/core.h>

namespace tailrace::test {

Table Source::sql(const std::string& statements, const std::string& database) const {
  Table rows;
  for (const auto& line : split(output_of(client(database), {.input = statements}), '\n')) {
    rows.push_back(split(line + '\t', '\t'));
  }
  return rows;
}

Arguments Mysql::tool(const std::string& name) const {
  return {program(name), "--no-defaults", "-uroot", "--socket=" + (folder() / "sock").string()};
}

Arguments Mysql::client(const std::string& database) const {
  auto command = tool("mysql") + Arguments{"--batch",
                                           "--skip-column-names",
                                           "--comments",
                                           "--unbuffered",
                                           "--default-character-set=utf8mb4",
                                           "--max-allowed-packet=256M"};
  if (!database.empty()) command.push_back(database);
  return command;
}

void Mysql::create(const std::string& database) const {
  sql(fmt::format(R"(CREATE DATABASE {0} CHARACTER SET utf8mb4;
                     CREATE USER {0} IDENTIFIED BY '{1}';
                     GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {0})",
                  database, kPassword));
}

void Mysql::drop(const std::string& database) const {
  sql(fmt::format("SET lock_wait_timeout = 20; DROP USER IF EXISTS {0}; DROP DATABASE IF EXISTS {0}", database));
}

std::string Mysql::position() const {
  const auto row = sql(is_at_least("mysql-8.4") ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS").at(0);
  return row.at(0) + ':' + row.at(1);
}

std::string Mysql::executed_gtids() const {
  const auto set = sql(is_mariadb() ? "SELECT @@gtid_binlog_pos" : "SELECT @@GLOBAL.gtid_executed").at(0).at(0);
  return replace_all(set, "\\n", "");
}

void Mysql::dump(const std::string& database, const fs::path& file, const Arguments& flags) const {
  const Arguments usual{"--single-transaction", is_at_least("mysql-8.0") ? "--source-data=2" : "--master-data=2",
                        "--default-character-set=utf8mb4", "--max-allowed-packet=256M"};
  output_of(tool("mysqldump") + usual + flags + Arguments{database}, {.output = file});
}

int64_t Mysql::rows_read(const std::string& database) const {
  const auto rows = sql(R"(SELECT IF(@@performance_schema, COALESCE(SUM(count_fetch), 0), 'off')
                           FROM performance_schema.table_io_waits_summary_by_table WHERE object_schema = DATABASE())",
                        database);
  return std::stoll(rows.at(0).at(0));
}

Arguments Postgres::client(const std::string& database) const {
  return {program("psql"), "-XqAt", "--field-separator=\t", "--set=ON_ERROR_STOP=1",
          fmt::format("postgresql://postgres@127.0.0.1:{}/{}", port(), database)};
}

// Triggers are installed by the tables' owner, so here the user has the administrator's rights.
void Postgres::create(const std::string& database) const {
  sql(fmt::format("CREATE USER {0} REPLICATION PASSWORD '{1}' IN ROLE postgres; CREATE DATABASE {0} OWNER {0};",
                  database, kPassword));
}

// FORCE does not end the reader of a slot.
void Postgres::drop(const std::string& database) const {
  sql(
      fmt::format("SELECT pg_terminate_backend(active_pid, 5000) FROM pg_replication_slots WHERE database = '{0}';"
                  "DROP DATABASE IF EXISTS {0} WITH (FORCE); DROP USER IF EXISTS {0};",
                  database));
}

std::shared_ptr<Source> shared_source(const std::string& kind) {
  if (kind == "postgresql") return std::make_shared<Postgres>(kind);
  return std::make_shared<Mysql>(kind);
}

std::shared_ptr<Mysql> own_mysql(const Arguments& flags) { return std::make_shared<Mysql>(source_under_test(), flags); }

Arguments gtid_flags() {
  if (source_under_test() == "mariadb") return {"--log-slave-updates=ON"};
  return {"--loose-log-slave-updates=ON", "--gtid-mode=ON", "--enforce-gtid-consistency=ON"};
}

}  // namespace tailrace::test
