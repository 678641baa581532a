// The tables and views that the tests and the fuzzer read SQL against.
#pragma once

#include "protocol/query/structure.hpp"
#include "protocol/sql/create_table.hpp"

namespace tailrace::query {

class Shop {
 public:
  Shop() {
    for (const char* table : {
             "customer (id INT PRIMARY KEY, name VARCHAR(9), country CHAR(2), note TEXT)",
             "orders (id INT PRIMARY KEY, customer_id INT, status VARCHAR(9), tenant INT)",
             "item (id INT PRIMARY KEY, order_id INT, sku VARCHAR(9), price DECIMAL(8,2), tenant INT)",
             "product (sku VARCHAR(9) PRIMARY KEY, title TEXT, weight FLOAT, code VARCHAR(9) COLLATE utf8mb4_bin)",
             "archive (id INT PRIMARY KEY, customer_id INT, status VARCHAR(9), tenant INT)",
         }) {
      add(table, {});
    }
    add_view("totals (id INT, total INT)", "SELECT order_id, SUM(price) FROM item GROUP BY order_id");
    add_view("secret (id INT)", "");
    add_view("odd (id INT)", "SELECT id FROM totals FOR SYSTEM_TIME ALL");
    add_view("endless (id INT)", "SELECT e.id FROM endless e, customer");
  }

  void add_view(const std::string& columns, const std::string& definition) {
    add(columns, {nullptr, true, definition});
  }
  const Table& table(const std::string& name) const { return *relations_.at(name).table; }

  Resolver resolver() const {
    return [this](const TableName& name) -> std::optional<Relation> {
      const auto found = relations_.find(name.table);
      if (found == relations_.end() || (!name.database.empty() && name.database != "shop")) return std::nullopt;
      return found->second;
    };
  }

  // A result of which only the id is known.
  static Table result(const std::vector<std::string>& id) {
    Table table{.columns = std::vector<Column>(99), .keys = {{.kind = Key::Kind::primary}}};
    for (const std::string& name : id) {
      table.columns.push_back({.name = name});
      table.keys[0].parts.push_back({name});
    }
    return table;
  }

 private:
  void add(const std::string& columns, Relation relation) {
    relation.table =
        std::make_shared<Table>(sql::parse_create_table("CREATE TABLE shop." + columns + " CHARSET utf8mb4", {}));
    relations_[relation.table->name.table] = relation;
  }

  std::map<std::string, Relation> relations_;
};

}  // namespace tailrace::query
