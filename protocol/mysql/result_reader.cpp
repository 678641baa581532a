#include "protocol/mysql/result_reader.hpp"

#include "protocol/byte_reader.hpp"
#include "protocol/mysql/packets.hpp"

namespace tailrace::mysql {
namespace {

constexpr uint8_t kNull = 0xfb;
constexpr char kLocalFileRequest = '\xfb';

ResultColumn read_column(std::string_view packet) {
  ByteReader in{packet};
  for (const char* field : {"catalog", "database", "table alias", "table"}) in.packed_bytes(field);
  ResultColumn column{.name = std::string{in.packed_bytes("column alias")}};
  in.packed_bytes("column name");
  in.packed_uint("length of a column's fixed fields");
  column.collation = in.u16("column collation");
  column.length = in.u32("column length");
  column.type = in.u8("column type");
  column.flags = in.u16("column flags");
  column.decimals = in.u8("column decimals");
  return column;
}

}  // namespace

std::optional<Row> ResultReader::on_packet(std::string_view packet) {
  throw_if_error(packet);
  switch (awaited_) {
    case Part::header: awaited_ = read_header(packet); break;
    case Part::column:
      columns_.push_back(read_column(packet));
      if (columns_.size() == column_count_) awaited_ = Part::end_of_columns;
      break;
    case Part::end_of_columns:
      if (!is_eof(packet)) throw DecodeError{"a result has more columns than it announced"};
      cells_.resize(columns_.size());
      awaited_ = Part::row;
      break;
    case Part::row:
      if (!is_eof(packet)) return read_row(packet);
      awaited_ = Part::nothing;
      break;
    case Part::nothing: throw DecodeError{"a packet follows the end of a result"};
  }
  return std::nullopt;
}

ResultReader::Part ResultReader::read_header(std::string_view packet) {
  if (is_ok(packet)) return Part::nothing;
  if (packet.starts_with(kLocalFileRequest)) throw DecodeError{"a local file was asked for, and none is ever sent"};
  column_count_ = ByteReader{packet}.packed_uint("column count");
  if (column_count_ == 0 || column_count_ > kMaxColumns) {
    throw DecodeError{"a result announces " + std::to_string(column_count_) + " columns"};
  }
  return Part::column;
}

Row ResultReader::read_row(std::string_view packet) {
  ByteReader in{packet};
  for (auto& cell : cells_) {
    if (in.peek("value") == kNull) {
      in.skip(1, "value");
      cell = Cell::null();
    } else {
      cell = Cell::of(in.packed_bytes("value"));
    }
  }
  if (!in.empty()) throw DecodeError{"a row has more values than its result has columns"};
  return cells_;
}

}  // namespace tailrace::mysql
