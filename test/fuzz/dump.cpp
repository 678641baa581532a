// Any file gives whole rows or a DecodeError.
#include <cstdlib>

#include "protocol/decode_error.hpp"
#include "protocol/dump/reader.hpp"

namespace {

using namespace tailrace;

struct Copier : dump::Handler {
  bool wants(const TableName& name) override { return name.table != "skip"; }
  bool table(const Table& /*table*/) override { return true; }
  void row(const Table& table, Row row) override {
    if (row.size() != table.columns.size()) std::abort();
    for (const Cell& cell : row) copy = cell.text;
  }

  std::string copy;  // Makes the sanitizer look at every byte.
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string_view rest{reinterpret_cast<const char*>(data), size};
  const dump::Source source = [&](std::span<char> out) {
    const size_t taken = rest.copy(out.data(), std::min<size_t>(out.size(), 61));
    rest.remove_prefix(taken);
    return taken;
  };
  Copier handler;
  try {
    dump::read(source, handler, "d");
  } catch (const DecodeError&) {
    return 0;
  }
  return 0;
}
