// Adds the line and the file to the faults of a dump.
#pragma once

#include <fmt/core.h>

#include "protocol/dump/window.hpp"

namespace tailrace::dump {

template <typename Work, typename Reword>
auto reword_faults(Work&& work, Reword&& reword) {
  try {
    return work();
  } catch (const RowTooLarge& error) {
    throw RowTooLarge{reword(error.what())};
  } catch (const DecodeError& error) {
    throw DecodeError{reword(error.what())};
  }
}

// A fault of the work becomes "line 7: fault".
template <typename Work>
auto with_line(const Window& window, Work&& work) {
  const auto within_memory = [&] {
    try {
      return work();
    } catch (const std::bad_alloc&) {
      throw RowTooLarge{"a row does not fit in the memory that there is"};
    }
  };
  return reword_faults(within_memory,
                       [&](std::string_view fault) { return fmt::format("line {}: {}", window.line(), fault); });
}

// A fault of the work becomes "file:7: fault".
template <typename Work>
auto with_file(std::string_view file, Work&& work) {
  return reword_faults(work, [&](std::string_view fault) {
    return fault.starts_with("line ") ? fmt::format("{}:{}", file, fault.substr(5))
                                      : fmt::format("{}: {}", file, fault);
  });
}

}  // namespace tailrace::dump
