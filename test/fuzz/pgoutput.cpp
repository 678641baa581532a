// The input is a stream of messages, each after its length in two bytes. A row has a cell for each attribute, and its
// values lie inside the message.
#include <cstdint>
#include <cstdlib>

#include "protocol/pgoutput/decoder.hpp"

namespace {

using namespace tailrace;

bool is_sound(Row row, bool is_expected, const pgoutput::Relation& relation, std::string_view message) {
  return row.size() == (is_expected ? relation.attributes.size() : 0) &&
         std::ranges::all_of(row, [&](const Cell& cell) {
           return !cell.has_value() || (cell.text.begin() >= message.begin() && cell.text.end() <= message.end());
         });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using Kind = pgoutput::Change::Kind;
  pgoutput::Decoder decoder;
  try {
    for (ByteReader in{{reinterpret_cast<const char*>(data), size}}; !in.empty();) {
      // A copy of its own lets the sanitizer see a read past the message.
      const std::string bytes{in.bytes(in.u16("length"), "message")};
      const auto message = decoder.decode(bytes);
      const auto* change = std::get_if<pgoutput::Change>(&message);
      if (change != nullptr && !(decoder.is_in_transaction() &&
                                 is_sound(change->before, change->kind != Kind::insert, *change->relation, bytes) &&
                                 is_sound(change->after, change->kind != Kind::erase, *change->relation, bytes)))
        std::abort();
    }
  } catch (const DecodeError&) {
  }
  return 0;
}
