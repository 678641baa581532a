#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "protocol/mysql/result_column.hpp"
#include "protocol/row.hpp"

namespace tailrace::mysql {

// Reads the reply to one query, a packet at a time, until done().
class ResultReader {
 public:
  static constexpr size_t kMaxColumns = 65'535;

  // Returns the packet's row, if it holds one, as views into the packet. Throws ErrorReply, which also ends the reply.
  std::optional<Row> on_packet(std::string_view packet);

  bool done() const { return awaited_ == Part::nothing; }
  const std::vector<ResultColumn>& columns() const { return columns_; }

 private:
  enum class Part { header, column, end_of_columns, row, nothing };

  Part read_header(std::string_view packet);
  Row read_row(std::string_view packet);

  Part awaited_ = Part::header;
  size_t column_count_ = 0;
  std::vector<ResultColumn> columns_;
  std::vector<Cell> cells_;
};

}  // namespace tailrace::mysql
