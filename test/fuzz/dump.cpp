// Any file gives whole rows or a DecodeError. What follows the first byte 1 is the file that `source` and LOAD DATA
// name.
#include <cstdlib>

#include "protocol/decode_error.hpp"
#include "protocol/dump/mydumper_metadata.hpp"
#include "protocol/dump/reader.hpp"

namespace {

using namespace tailrace;

dump::Source in_pieces(std::string_view rest) {
  return [rest](std::span<char> out) mutable {
    const size_t taken = rest.copy(out.data(), std::min<size_t>(out.size(), 61));
    rest.remove_prefix(taken);
    return taken;
  };
}

struct Copier : dump::Handler {
  bool wants(const TableName& name) override { return name.table != "skip"; }
  bool table(const Table& /*table*/) override { return true; }
  void row(const Table& table, Row row) override {
    if (row.size() != table.columns.size()) std::abort();
    for (const Cell& cell : row) copy = cell.text;
  }
  void open(const std::string& /*name*/, const std::function<void(const dump::Source&)>& read) override {
    if (++opened > 4) throw DecodeError{"too many files"};
    read(in_pieces(named_file));
  }

  std::string_view named_file;
  int opened = 0;
  std::string copy;  // Makes the sanitizer look at every byte.
};

void tolerate_refusal(const std::function<void()>& parse) {
  try {
    parse();
  } catch (const DecodeError&) {
    return;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view all{reinterpret_cast<const char*>(data), size};
  const std::string_view script = all.substr(0, all.find('\1'));
  Copier handler;
  handler.named_file = all.substr(std::min(size, script.size() + 1));
  tolerate_refusal([&] { dump::read(in_pieces(script), handler, "d"); });
  tolerate_refusal([&] { dump::parse_mydumper_metadata(all); });
  return 0;
}
