// Searches in the text of a dump.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "protocol/sql/lexer.hpp"

namespace tailrace::dump {

template <std::same_as<char>... Bytes>
const char* find_either_portable(const char* at, const char* end, Bytes... wanted) {
  return std::find_if(at, end, [=](char c) { return ((c == wanted) || ...); });
}

// The first byte that is one of those wanted, else `end`. A dump's reader spends most of its time here.
template <std::same_as<char>... Bytes>
inline const char* find_either(const char* at, const char* end, Bytes... wanted) {
#ifdef __SSE2__
  for (; end - at >= 16; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const int hits = _mm_movemask_epi8((_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)) | ...));
    if (hits != 0) return at + std::countr_zero(static_cast<unsigned>(hits));
  }
#endif
  return find_either_portable(at, end, wanted...);
}

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && sql::is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && sql::is_space(text.back())) text.remove_suffix(1);
  return text;
}

// Returns whether all of the text is a number.
template <typename Number>
bool read_whole(std::string_view text, Number& number) {
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc{} && stop == text.end();
}

}  // namespace tailrace::dump
