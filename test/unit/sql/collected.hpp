#pragma once

#include <map>
#include <string>
#include <vector>

#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

using Lines = std::vector<std::string>;
using Files = std::map<std::string, std::string>;

inline const std::string kTable = "CREATE TABLE t (a INT, b TEXT);\n";

// Gives at most `step` bytes at a time.
inline Source in_steps(std::string_view text, size_t step) {
  return [text, step](std::span<char> out) mutable {
    const size_t size = text.copy(out.data(), std::min(step, out.size()));
    text.remove_prefix(size);
    return size;
  };
}

// Each row as its table's name and its cells between bars. Tables named "skip" are not wanted.
struct Collected : Handler {
  bool wants(const TableName& name) override { return name.table != "skip"; }
  bool table(const Table& table) override {
    tables.push_back(table);
    return table.name.table != "declined";
  }
  void row(const Table& table, Row row) override {
    std::string& line = rows.emplace_back(table.name.text());
    for (const Cell& cell : row) line.append("|").append(cell.has_value() ? cell.text : cell.known() ? "NULL" : "?");
  }
  void open(const std::string& name, const std::function<void(const Source&)>& read) override {
    read(in_steps(files.at(name), step));
  }

  Files files;
  size_t step = 0;
  std::vector<Table> tables;
  Lines rows;
  Summary summary;
};

inline Collected collect(std::string_view text, const std::string& database = "d", size_t step = 4096,
                         const Files& files = {}) {
  Collected collected;
  collected.files = files;
  collected.step = step;
  collected.summary = read(in_steps(text, step), collected, database);
  return collected;
}

}  // namespace tailrace::dump
