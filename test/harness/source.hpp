#pragma once

#include <memory>
#include <string>
#include <vector>

#include "test/harness/documents.hpp"
#include "test/harness/server.hpp"

namespace tailrace::test {

// Every test's user has this password, and no output may show it.
constexpr std::string_view kPassword = "pw-7Hq-never-shown";

// Rows of cells, as the server's command-line client prints them.
using Table = std::vector<std::vector<std::string>>;

// How to ask the server what a column gives in a document. In each expression, `{0}` stands for the column.
struct ColumnReading {
  std::string name;
  int key_place = 0;  // From 1, for a column of the key.
  std::string value;  // In hex, or the word NULL.
  std::string id;     // The same, as an id or a routing spells it.
  Json (*convert)(const std::string& unhexed) = nullptr;
};

std::string unhex(const std::string& hex);

// A database server, reached only through its maker's own client.
class Source : public Server {
 public:
  using Server::Server;

  // The client, as the administrator. It reads SQL from standard input.
  virtual Arguments client(const std::string& database) const = 0;
  // A database, and a user of the same name who has only the rights that tailrace asks for.
  virtual void create(const std::string& database) const = 0;
  virtual void drop(const std::string& database) const = 0;
  virtual std::string scheme() const = 0;
  // The oracle: the documents that docs/types.md promises for a table, in key order.
  virtual Documents documents(const std::string& database, const std::string& table,
                              const std::string& where) const = 0;
  // The parts of the oracle, for a caller that writes its own queries. A missing table has none.
  virtual std::vector<ColumnReading> columns(const std::string& database, const std::string& table) const = 0;

  // Throws where a statement fails.
  Table sql(const std::string& statements, const std::string& database = {}) const;
};

// MySQL or MariaDB.
class Mysql final : public Source {
 public:
  using Source::Source;

  Arguments client(const std::string& database) const override;
  void create(const std::string& database) const override;
  void drop(const std::string& database) const override;
  std::string scheme() const override { return "mysql"; }
  Documents documents(const std::string& database, const std::string& table, const std::string& where) const override;
  std::vector<ColumnReading> columns(const std::string& database, const std::string& table) const override;

  bool is_mariadb() const { return kind() == "mariadb"; }
  // One of the server's programs, logged in as the administrator.
  Arguments tool(const std::string& name) const;
  // "binlog.000002:157"
  std::string position() const;
  std::string executed_gtids() const;
  // A dump with its position.
  void dump(const std::string& database, const fs::path& file, const Arguments& flags = {}) const;
  // How many rows anyone has fetched from the database's tables. Before you bound it, ANALYZE a table that was just
  // filled: for some seconds the server may take it for empty, and scan it for every lookup.
  int64_t rows_read(const std::string& database) const;

 private:
  bool is_at_least(std::string_view oldest) const { return !is_mariadb() && kind() >= oldest; }
};

class Postgres final : public Source {
 public:
  using Source::Source;

  Arguments client(const std::string& database) const override;
  void create(const std::string& database) const override;
  void drop(const std::string& database) const override;
  std::string scheme() const override { return "postgresql"; }
  Documents documents(const std::string& database, const std::string& table, const std::string& where) const override;
  std::vector<ColumnReading> columns(const std::string& database, const std::string& table) const override;
};

std::shared_ptr<Source> shared_source(const std::string& kind = source_under_test());

// For tests that restart or reconfigure their server. Starting one costs seconds.
std::shared_ptr<Mysql> own_mysql(const Arguments& flags = {});

// The flags that make the server under test log GTIDs, also for what it replicates.
Arguments gtid_flags();

}  // namespace tailrace::test
