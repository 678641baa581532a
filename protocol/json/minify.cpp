#include <simdjson.h>

#include "protocol/json/write.hpp"
#include "protocol/unaligned.hpp"

namespace tailrace::json {
namespace {

bool is_digit(char byte) { return byte >= '0' && byte <= '9'; }
bool is_hex_digit(char byte) { return is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'f'); }
bool is_space(char byte) { return byte == ' ' || byte == '\n' || byte == '\r' || byte == '\t'; }

// Checks the grammar of RFC 8259. It copies only on meeting space, so text with none is copied in one piece.
class Minifier {
 public:
  Minifier(std::string_view text, char* to) : at_{text.data()}, end_{at_ + text.size()}, uncopied_{at_}, to_{to} {}

  // Returns the end of the output, or null if the text is not JSON.
  char* run() { return value(0) && at_ == end_ ? std::copy(uncopied_, end_, to_) : nullptr; }

 private:
  char peek() const { return at_ < end_ ? *at_ : '\0'; }
  std::string_view rest() const { return {at_, end_}; }

  bool take(char byte) {
    if (peek() != byte) return false;
    ++at_;
    return true;
  }

  bool take(std::string_view word) {
    if (!rest().starts_with(word)) return false;
    at_ += word.size();
    return true;
  }

  void drop_space() {
    if (!is_space(peek())) return;
    to_ = copy_bytes({uncopied_, at_}, to_);
    while (is_space(peek())) ++at_;
    uncopied_ = at_;
  }

  bool value(int depth) {
    drop_space();
    bool valid = false;
    switch (peek()) {
      case '{': valid = items('}', depth + 1); break;
      case '[': valid = items(']', depth + 1); break;
      case '"': valid = string(); break;
      case 't': valid = take("true"); break;
      case 'f': valid = take("false"); break;
      case 'n': valid = take("null"); break;
      default: valid = number();
    }
    drop_space();
    return valid;
  }

  [[gnu::flatten]] bool items(char closer, int depth) {
    if (depth > kMaxDepth) return false;
    ++at_;
    drop_space();
    if (take(closer)) return true;
    do {
      if (closer == '}' && !key()) return false;
      if (!value(depth)) return false;
    } while (take(','));
    return take(closer);
  }

  bool key() {
    drop_space();
    if (!string()) return false;
    drop_space();
    return take(':');
  }

  bool string() {
    if (!take('"')) return false;
    do {
      at_ += plain_prefix(rest());
      if (take('"')) return true;
    } while (take('\\') && escape());
    return false;
  }

  bool escape() {
    if (take('u')) {
      if (end_ - at_ < 4 || !std::all_of(at_, at_ + 4, is_hex_digit)) return false;
      at_ += 4;
      return true;
    }
    return std::ranges::any_of(std::string_view{"\"\\/bfnrt"}, [this](char letter) { return take(letter); });
  }

  bool digits() {
    const char* first = at_;
    while (is_digit(peek())) ++at_;
    return at_ != first;
  }

  bool number() {
    take('-');
    if (!take('0') && !digits()) return false;
    if (take('.') && !digits()) return false;
    if (!take('e') && !take('E')) return true;
    if (!take('+')) take('-');
    return digits();
  }

  const char* at_;
  const char* end_;
  const char* uncopied_;
  char* to_;
};

}  // namespace

bool is_utf8(std::string_view bytes) {
  // Most text is short and ASCII, and for that a call to the full validator costs more than this.
  const auto word = [&](size_t at) { return load<uint64_t>(bytes.data() + at); };
  uint64_t bits = 0;
  if (bytes.size() < 16) {
    for (const char byte : bytes) bits |= static_cast<uint8_t>(byte);
  } else {
    const size_t last = bytes.size() - 16;
    for (size_t at = 0; at < last; at += 16) bits |= word(at) | word(at + 8);
    bits |= word(last) | word(last + 8);
  }
  return (bits & 0x8080'8080'8080'8080) == 0 || simdjson::validate_utf8(bytes.data(), bytes.size());
}

bool append_minified(std::string_view text, Buffer& out) {
  char* end = Minifier{text, out.reserve(text.size())}.run();
  if (end == nullptr || !is_utf8(text)) return false;
  out.commit(end);
  return true;
}

}  // namespace tailrace::json
