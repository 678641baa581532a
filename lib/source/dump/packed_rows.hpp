// Rows as a run of bytes, for another thread or a temporary file of this process.
#pragma once

#include <cstring>

#include "protocol/buffer.hpp"
#include "protocol/row.hpp"

namespace tailrace::dump {

// About this many bytes of rows go to another thread at once.
inline constexpr size_t kBatchBytes = 256 << 10;

// Each cell starts with the sum of its state and its size. A value has the last state, and at most 2 GiB.
inline void pack_row(Row row, Buffer& out) {
  for (const Cell& cell : row) {
    const auto head = static_cast<uint32_t>(cell.text.size()) + static_cast<uint32_t>(cell.state);
    char* const room = out.reserve(sizeof head + cell.text.size());
    std::memcpy(room, &head, sizeof head);
    out.commit(copy_bytes(cell.text, room + sizeof head));
  }
}

// Consumes one row. The cells are views into the bytes.
inline void unpack_row(std::string_view& bytes, std::span<Cell> row) {
  for (Cell& cell : row) {
    uint32_t head = 0;
    std::memcpy(&head, bytes.data(), sizeof head);
    const uint32_t state = std::min(head, static_cast<uint32_t>(Cell::State::value));
    cell = {{bytes.data() + sizeof head, head - state}, static_cast<Cell::State>(state)};
    bytes.remove_prefix(sizeof head + cell.text.size());
  }
}

}  // namespace tailrace::dump
