#include "protocol/json/write.hpp"

#include <array>
#include <bit>
#include <cstdint>

#include "protocol/unaligned.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace tailrace::json {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";

// For each byte, the letter that follows the backslash of its escape, or zero if it needs none.
constexpr auto kEscapes = [] {
  std::array<char, 256> letters{};
  std::fill_n(letters.begin(), 0x20, 'u');
  letters['"'] = '"';
  letters['\\'] = '\\';
  letters['\b'] = 'b';
  letters['\f'] = 'f';
  letters['\n'] = 'n';
  letters['\r'] = 'r';
  letters['\t'] = 't';
  return letters;
}();

char* write_hex(uint8_t byte, char* to) {
  *to++ = kHexDigits[byte >> 4];
  *to++ = kHexDigits[byte & 15];
  return to;
}

char* write_escape(uint8_t byte, char* to) {
  *to++ = '\\';
  *to++ = kEscapes[byte];
  return kEscapes[byte] == 'u' ? write_hex(byte, write_hex(0, to)) : to;
}

#ifdef __SSE2__
constexpr size_t kBlock = sizeof(__m128i);

// A bit for each of the 16 bytes that needs an escape.
unsigned escape_bits(__m128i bytes) {
  // Flipping this bit moves the quote next to the controls, so that one comparison finds both.
  const __m128i flipped = _mm_xor_si128(bytes, _mm_set1_epi8(2));
  const __m128i controls_and_quotes = _mm_cmpeq_epi8(_mm_min_epu8(flipped, _mm_set1_epi8(0x20)), flipped);
  const __m128i backslashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
  return static_cast<unsigned>(_mm_movemask_epi8(_mm_or_si128(controls_and_quotes, backslashes)));
}

unsigned escape_bits(const char* block) {
  return escape_bits(_mm_loadu_si128(reinterpret_cast<const __m128i*>(block)));
}

// Covers 4 to 15 bytes with four words that overlap, so that nothing past the end is read.
bool short_is_plain(std::string_view text) {
  const auto word = [&](size_t at) { return load<int>(text.data() + at); };
  const size_t last = text.size() - 4;
  const size_t step = text.size() / 8 * 4;
  return escape_bits(_mm_set_epi32(word(0), word(step), word(last - step), word(last))) == 0;
}
#endif

[[gnu::noinline, gnu::flatten]] void append_any_string(std::string_view text, Buffer& out) {
  constexpr size_t kLongestEscape = 6;
  char* to = out.reserve(text.size() + kLongestEscape + 1);
  *to++ = '"';
  for (;;) {
    const size_t plain = plain_prefix(text);
    to = copy_bytes({text.data(), plain}, to);
    if (plain == text.size()) break;
    out.commit(write_escape(static_cast<uint8_t>(text[plain]), to));
    text.remove_prefix(plain + 1);
    to = out.reserve(text.size() + kLongestEscape);
  }
  *to++ = '"';
  out.commit(to);
}

}  // namespace

size_t plain_prefix_portable(std::string_view text) {
  size_t size = 0;
  while (size < text.size() && kEscapes[static_cast<uint8_t>(text[size])] == 0) ++size;
  return size;
}

size_t plain_prefix(std::string_view text) {
#ifdef __SSE2__
  if (text.size() >= kBlock) {
    const size_t last = text.size() - kBlock;
    for (size_t at = 0; at < last; at += kBlock) {
      if (const unsigned bits = escape_bits(text.data() + at)) return at + std::countr_zero(bits);
    }
    // The last block overlaps the one before, so that nothing past the end is read.
    return last + std::countr_zero(escape_bits(text.data() + last) | 1U << kBlock);
  }
  if (text.size() >= 4 && short_is_plain(text)) return text.size();
#endif
  return plain_prefix_portable(text);
}

[[gnu::flatten]] void append_string(std::string_view text, Buffer& out) {
  // Keys, ids and labels are short and plain. With the general case out of line, this path saves no registers.
  if (text.size() >= 16 || !out.has_room(text.size() + 2) || plain_prefix(text) != text.size()) {
    return append_any_string(text, out);
  }
  char* to = out.reserve(text.size() + 2);
  *to = '"';
  to = copy_bytes(text, to + 1);
  *to = '"';
  out.commit(to + 1);
}

void append_base64(std::string_view bytes, Buffer& out) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const auto byte = [&](size_t at) -> uint32_t { return at < bytes.size() ? static_cast<uint8_t>(bytes[at]) : 0; };
  char* to = out.reserve((bytes.size() + 2) / 3 * 4);
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const uint32_t group = byte(at) << 16 | byte(at + 1) << 8 | byte(at + 2);
    *to++ = kDigits[group >> 18];
    *to++ = kDigits[group >> 12 & 63];
    *to++ = at + 1 < bytes.size() ? kDigits[group >> 6 & 63] : '=';
    *to++ = at + 2 < bytes.size() ? kDigits[group & 63] : '=';
  }
  out.commit(to);
}

void append_hex(std::string_view bytes, Buffer& out) {
  char* to = out.reserve(bytes.size() * 2);
  for (const char byte : bytes) to = write_hex(static_cast<uint8_t>(byte), to);
  out.commit(to);
}

void append_uuid(std::string_view sixteen_bytes, Buffer& out) {
  for (const size_t group : {4, 2, 2, 2, 6}) {
    append_hex(sixteen_bytes.substr(0, group), out);
    sixteen_bytes.remove_prefix(group);
    if (!sixteen_bytes.empty()) out.push_back('-');
  }
}

}  // namespace tailrace::json
