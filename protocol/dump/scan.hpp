// The search that a dump's reader spends most of its time in.
#pragma once

#include <algorithm>
#include <bit>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tailrace::dump {

inline const char* find_either_portable(const char* at, const char* end, char a, char b) {
  return std::find_if(at, end, [=](char c) { return c == a || c == b; });
}

// The first byte that is `a` or `b`, else `end`.
inline const char* find_either(const char* at, const char* end, char a, char b) {
#ifdef __SSE2__
  const __m128i all_a = _mm_set1_epi8(a);
  const __m128i all_b = _mm_set1_epi8(b);
  for (; end - at >= 16; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at));
    const int hits = _mm_movemask_epi8(_mm_or_si128(_mm_cmpeq_epi8(bytes, all_a), _mm_cmpeq_epi8(bytes, all_b)));
    if (hits != 0) return at + std::countr_zero(static_cast<unsigned>(hits));
  }
#endif
  return find_either_portable(at, end, a, b);
}

}  // namespace tailrace::dump
