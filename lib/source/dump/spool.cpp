#include "lib/source/dump/spool.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "lib/source/dump/packed_rows.hpp"

namespace tailrace::dump {

Spool::Spool() {
  // /tmp is often held in memory.
  const char* const given = std::getenv("TMPDIR");
  folder_ = given != nullptr && *given != '\0' ? given : "/var/tmp";
  std::string path = folder_ + "/tailrace-XXXXXX";
  const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw failure();
  ::unlink(path.c_str());
  file_.reset(::fdopen(descriptor, "w+"));
  if (!file_) throw failure();
}

void Spool::add(const Table& table, Row row) {
  if (std::exchange(last_, &table) != &table) tables_.push_back(table);
  packed_.clear();
  pack_row(row, packed_);
  const Head head{tables_.size() - 1, packed_.size()};
  if (std::fwrite(&head, sizeof head, 1, file_.get()) != 1 ||
      std::fwrite(packed_.data(), 1, head.bytes, file_.get()) != head.bytes) {
    throw failure();
  }
  ++rows_;
}

void Spool::replay(const std::function<void(const Table&, Row)>& take) {
  if (std::fseek(file_.get(), 0, SEEK_SET) != 0) throw failure();
  std::vector<Cell> row;
  for (uint64_t left = rows_; left > 0; --left) {
    Head head{};
    if (std::fread(&head, sizeof head, 1, file_.get()) != 1) throw failure();
    packed_.clear();
    char* const room = packed_.reserve(head.bytes);
    if (std::fread(room, 1, head.bytes, file_.get()) != head.bytes) throw failure();
    const Table& table = tables_.at(head.table);
    row.resize(table.columns.size());
    std::string_view bytes{room, head.bytes};
    unpack_row(bytes, row);
    take(table, row);
  }
}

SetupError Spool::failure() const {
  return {fmt::format("the dump has rows before their table's key, and they cannot be kept in {} meanwhile: {}",
                      folder_, std::generic_category().message(errno)),
          "give the dump as a file and not through a pipe, or set TMPDIR to a folder with room"};
}

}  // namespace tailrace::dump
