#pragma once

#include <deque>
#include <map>

#include "protocol/dump/reader.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::dump {

// The wanted tables of a dump, as its statements have defined them so far. It tells the handler of each change.
class Definitions {
 public:
  struct Known {
    const Table* table = nullptr;
    bool takes_rows = false;
    bool has_rows = false;
  };

  explicit Definitions(Handler& handler) : handler_{handler} {}

  // Returns null if neither this file nor an earlier one defines the table.
  Known* find(const TableName& name);
  // The same for a table whose rows follow. Throws if it is wanted and has no definition.
  Known* find_for_rows(const TableName& name);
  Known& define(Table table);
  // Rows that were handed over cannot be taken back, so this throws for a statement that may change them.
  void follow(sql::Effect effect);

 private:
  Handler& handler_;
  std::deque<Table> tables_;
  std::map<TableName, Known> known_;
};

// Appends the place of a column that a statement names. Throws if there is no such column, or it is there already.
void add_place(const Table& table, const std::string& column, std::vector<size_t>& places);

}  // namespace tailrace::dump
