// The input is a run of events with no checksums, each as a type byte, a two-byte size and a body.
#include <cstdlib>
#include <list>
#include <numeric>

#include "protocol/binlog/fit.hpp"
#include "protocol/binlog/layout.hpp"
#include "protocol/binlog/rows.hpp"
#include "protocol/binlog/stream.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::binlog {
namespace {

void require(bool condition) {
  if (!condition) std::abort();
}

// Decodes every row by what its map says, and checks that groups begin and end in turn.
class Reader : public Handler {
  struct Mapped {
    Table table;
    std::unique_ptr<RowDecoder> decoder;
  };

  void begin(const Group&) override { require(!std::exchange(in_group_, true)); }
  void statement(const Statement&) override { require(in_group_); }
  void end(Outcome) override { require(std::exchange(in_group_, false)); }
  void idle() override { require(!in_group_); }

  void* table_map(const TableMap& map) override {
    Mapped& mapped = tables_.emplace_back();
    for (const LoggedColumn& logged : parse_definition(map).columns) {
      Column& column = mapped.table.columns.emplace_back(column_from(logged));
      if (column.sql_type == "binary" && column.length == 16) column.type = logged.nullable ? Type::inet6 : Type::uuid;
    }
    std::vector<size_t> all(mapped.table.columns.size());
    std::iota(all.begin(), all.end(), 0);
    mapped.decoder = RowDecoder::make(map, mapped.table, all).decoder;
    return mapped.decoder ? &mapped : nullptr;
  }

  void rows(void* handle, const RowsEvent& event) override {
    require(in_group_);
    auto& [table, decoder] = *static_cast<Mapped*>(handle);
    decoder->open(event);
    while (const auto change = decoder->next()) {
      for (const Row row : {change->before, change->after}) {
        for (size_t i = 0; i < row.size(); ++i) {
          require(json::is_utf8(std::string(row[i].text)) || table.columns[i].type != Type::text);
        }
      }
    }
  }

  bool in_group_ = false;
  std::list<Mapped> tables_;
};

void feed_all(ByteReader in) {
  Reader reader;
  Decoder decoder(reader);
  while (!in.empty()) {
    const uint8_t type = in.u8("type");
    const std::string_view body = in.bytes(in.u16("size"), "body");
    const auto size = static_cast<uint32_t>(Header::kSize + body.size());
    std::vector<char> event(size);
    event[4] = static_cast<char>(type);
    std::memcpy(&event[9], &size, sizeof size);
    std::ranges::copy(body, event.begin() + Header::kSize);
    decoder.feed({event.data(), event.size()});
  }
}

}  // namespace
}  // namespace tailrace::binlog

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) try {
  tailrace::binlog::feed_all(tailrace::ByteReader({reinterpret_cast<const char*>(data), size}));
  return 0;
} catch (const tailrace::DecodeError&) {
  return 0;
}
