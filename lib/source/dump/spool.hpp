#pragma once

#include <cstdio>
#include <deque>
#include <memory>

#include "lib/base/errors.hpp"
#include "protocol/buffer.hpp"
#include "protocol/dump/reader.hpp"

namespace tailrace::dump {

// Keeps rows from a pipe in a temporary file that has no name, until their table's key is known. Every fault is a
// SetupError.
class Spool {
 public:
  Spool();

  void add(const Table& table, Row row);
  // Gives the rows in their order.
  void replay(const std::function<void(const Table&, Row)>& take);

 private:
  struct Head {
    size_t table;
    size_t bytes;
  };

  SetupError failure() const;

  std::string folder_;
  std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, std::fclose};
  std::deque<Table> tables_;
  const Table* last_ = nullptr;  // The caller's, of which the last of `tables_` is a copy.
  uint64_t rows_ = 0;
  Buffer packed_;
};

}  // namespace tailrace::dump
