#include "protocol/charset.hpp"

#include <iconv.h>
#include <simdjson.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "protocol/byte_reader.hpp"
#include "protocol/schema.hpp"

namespace tailrace {
namespace {

bool continues_character(char utf8_byte) { return (utf8_byte & 0xc0) == 0x80; }

// One character in UTF-8. A size of zero means that there is none.
struct Character {
  std::array<char, 4> bytes{};
  uint8_t size = 0;
};

Character encode(char32_t point) {
  if (point < 0x80) return {{static_cast<char>(point)}, 1};
  if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff)) return {};
  Character character{.size = static_cast<uint8_t>(point < 0x800 ? 2 : point < 0x10000 ? 3 : 4)};
  for (size_t i = character.size - 1; i > 0; --i, point >>= 6)
    character.bytes[i] = static_cast<char>(0x80 | (point & 0x3f));
  character.bytes[0] = static_cast<char>(0xf00U >> character.size | point);
  return character;
}

// `next` takes one character from the front of a reader. No set needs over three bytes of UTF-8 for each input byte.
template <typename Next>
bool convert(std::string_view bytes, Buffer& out, Next next) {
  char* end = out.reserve(bytes.size() * 3 + sizeof(Character::bytes));
  for (ByteReader in{bytes}; !in.empty();) {
    const Character character = next(in);
    if (character.size == 0) return false;
    std::ranges::copy(character.bytes, end);
    end += character.size;
  }
  out.commit(end);
  return true;
}

class Utf8 : public Charset {
 public:
  bool is_utf8() const override { return true; }
  bool to_utf8(std::string_view bytes, Buffer& out) const override {
    if (!simdjson::validate_utf8(bytes)) return false;
    out.append(bytes);
    return true;
  }
};

// UCS-2, UTF-16 and UTF-32.
class Wide : public Charset {
 public:
  struct Form {
    size_t unit_bytes = 2;
    bool surrogates = false;
    bool little_endian = false;
  };

  explicit Wide(Form form) : form_{form} {}

  bool to_utf8(std::string_view bytes, Buffer& out) const override {
    return bytes.size() % form_.unit_bytes == 0 && convert(bytes, out, [this](ByteReader& in) {
             const char32_t first = unit(in);
             if (!form_.surrogates || first >> 10 != 0xd800 >> 10 || in.empty()) return encode(first);
             const char32_t second = unit(in);
             if (second >> 10 != 0xdc00 >> 10) return Character{};
             return encode(0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)));
           });
  }

 private:
  char32_t unit(ByteReader& in) const {
    return static_cast<char32_t>(form_.little_endian ? in.u16("code unit")
                                                     : in.big_endian(form_.unit_bytes, "code unit"));
  }

  Form form_;
};

// A range of codes (a character's bytes as one big-endian number) that MySQL reads differently from iconv.
struct Difference {
  uint32_t first;
  uint32_t last;
  char32_t point = 0;  // MySQL's code point for `first`; the rest follow in order. Zero refuses them all.
};

struct Legacy {
  std::string_view name;
  const char* iconv_name;
  size_t longest = 1;  // Bytes in a character.
  std::vector<Difference> differences;
};

// The differences come from converting every code with glibc and with MySQL 8.4 and MariaDB 10.11, which agree.
const std::vector<Legacy>& legacy_sets() {
  // clang-format off
  static const std::vector<Legacy> sets{
      {"armscii8", "ARMSCII-8", 1, {{0xa1, 0xa1, 0x2741}, {0xa2, 0xa2, 0xa7}, {0xad, 0xad, 0x55f}, {0xfe, 0xfe, 0x2019},
                                    {0xff, 0xff, 0x27}}},
      {"ascii", "ASCII"},
      {"big5", "BIG5", 2, {{0x80, 0x80}, {0xa145, 0xa145, 0x2022}, {0xa14e, 0xa14e, 0xff64}, {0xa15a, 0xa15a},
                           {0xa1c2, 0xa1c3}, {0xa1c5, 0xa1c5}, {0xa1e3, 0xa1e3, 0x223c}, {0xa1f2, 0xa1f3},
                           {0xa1fe, 0xa242}, {0xa244, 0xa244, 0xa5}, {0xa246, 0xa247, 0xa2}, {0xa2cc, 0xa2cc},
                           {0xa2ce, 0xa2ce}, {0xa3e1, 0xa3e1}, {0xc6a1, 0xc8fe}, {0xf9dd, 0xf9fe}}},
      {"cp1250", "CP1250"},
      {"cp1251", "CP1251"},
      {"cp1256", "CP1256", 1, {{0x8a, 0x8a}, {0x8f, 0x8f}, {0x98, 0x98}, {0x9a, 0x9a}, {0x9f, 0x9f}, {0xaa, 0xaa},
                               {0xc0, 0xc0}, {0xff, 0xff}}},
      {"cp1257", "CP1257"},
      {"cp850", "CP850"},
      {"cp852", "CP852"},
      {"cp866", "CP866", 1, {{0xfc, 0xfc, 0x207f}, {0xfd, 0xfd, 0xb2}}},
      {"cp932", "CP932", 2},
      {"dec8", "DEC-MCS", 1, {{0xa0, 0xa0, 0xa0}}},
      {"eucjpms", "EUC-JP-MS", 3, {{0x80, 0x9f}}},
      {"euckr", "CP949", 2},
      // The editions of GB 18030 moved these in and out of the private use area.
      {"gb18030", "GB18030", 4, {{0xa6d9, 0xa6df}, {0xa6ec, 0xa6ed}, {0xa6f3, 0xa6f3}, {0xfe51, 0xfea0},
                                 {0x82359037, 0x82359134}, {0x84318236, 0x84318335}}},
      {"gb2312", "EUC-CN", 2},
      {"gbk", "GBK", 2, {{0x80, 0x80}}},
      {"geostd8", "GEORGIAN-PS", 1, {{0x80, 0x80, 0x20ac}, {0x81, 0x81}, {0x83, 0x83}, {0x88, 0x88}, {0x8a, 0x8a},
                                     {0x8c, 0x90}, {0x98, 0x9a}, {0x9c, 0x9f}, {0xe6, 0xff}}},
      {"greek", "ISO-8859-7", 1, {{0xa1, 0xa1, 0x2bd}, {0xa2, 0xa2, 0x2bc}, {0xa4, 0xa5}, {0xaa, 0xaa}}},
      {"hebrew", "ISO-8859-8", 1, {{0xaf, 0xaf, 0x203e}}},
      {"hp8", "HP-ROMAN8"},
      {"keybcs2", "CP437", 1, {{0x80, 0xab}}},
      {"koi8r", "KOI8-R"},
      {"koi8u", "KOI8-U", 1, {{0x95, 0x95, 0x2022}}},
      {"latin1", "CP1252", 1, {{0x81, 0x81, 0x81}, {0x8d, 0x8d, 0x8d}, {0x8f, 0x90, 0x8f}, {0x9d, 0x9d, 0x9d}}},
      {"latin2", "ISO-8859-2"},
      {"latin5", "ISO-8859-9"},
      {"latin7", "ISO-8859-13"},
      {"macce", "MAC-CENTRALEUROPE"},
      {"macroman", "MACINTOSH", 1, {{0xc6, 0xc6, 0x2206}, {0xf0, 0xf0, 0xf8ff}}},
      {"sjis", "SJIS", 2, {{0x5c, 0x5c, 0x5c}, {0x7e, 0x7e, 0x7e}, {0x815f, 0x815f, 0x5c}}},
      {"swe7", "SEN_850200_C", 1, {{0x24, 0x24, 0x24}, {0x7f, 0x7f}}},
      {"tis620", "TIS-620", 1, {{0x80, 0x9f, 0x80}}},
      {"ujis", "EUC-JP", 3, {{0x80, 0x9f}, {0xa1c0, 0xa1c0, 0x5c}, {0x8fa2b7, 0x8fa2b7, 0x7e}}},
  };
  // clang-format on
  return sets;
}

// Looks up characters of one and two bytes in a table made on first use, and asks iconv for the rare longer ones.
class Tabled : public Charset {
 public:
  explicit Tabled(const Legacy& set) : set_{set} {}
  ~Tabled() override {
    if (!table_.empty()) iconv_close(iconv_);
  }

  bool to_utf8(std::string_view bytes, Buffer& out) const override {
    std::call_once(built_, [this] { build(); });
    return !table_.empty() && convert(bytes, out, [this](ByteReader& in) { return next(in); });
  }

 private:
  Character next(ByteReader& in) const {
    uint32_t code = 0;
    for (size_t size = 1; size <= set_.longest && !in.empty(); ++size) {
      code = code << 8 | in.u8("character");
      const Character character = size <= 2 ? table_[code] : translate(code, size);
      if (character.size != 0) return character;
    }
    return {};
  }

  // Leaves the table empty if this system's iconv lacks the set.
  void build() const {
    iconv_ = iconv_open("UTF-8", set_.iconv_name);
    if (reinterpret_cast<intptr_t>(iconv_) == -1) return;
    table_.resize(set_.longest == 1 ? 0x100 : 0x10000);
    for (uint32_t code = 0; code < 0x100; ++code) table_[code] = translate(code, 1);
    for (uint32_t code = 0x8000; code < table_.size(); ++code) table_[code] = translate(code, 2);
  }

  Character translate(uint32_t code, size_t size) const {
    for (const auto& [first, last, point] : set_.differences) {
      if (code >= first && code <= last) return point == 0 ? Character{} : encode(point + (code - first));
    }
    std::array<char, 4> bytes{};
    for (size_t i = size; i-- > 0; code >>= 8) bytes[i] = static_cast<char>(code);
    Character character;
    char* from = bytes.data();
    char* to = character.bytes.data();
    size_t room = character.bytes.size();
    const std::scoped_lock lock{iconv_mutex_};
    if (iconv(iconv_, &from, &size, &to, &room) != 0) return {};
    character.size = static_cast<uint8_t>(to - character.bytes.data());
    // To iconv, some of MySQL's lead bytes are whole characters, so it may have read two characters here.
    const auto starts = std::count_if(character.bytes.data(), to, std::not_fn(continues_character));
    return starts == 1 ? character : Character{};
  }

  const Legacy& set_;
  mutable std::once_flag built_;
  mutable std::vector<Character> table_;
  mutable std::mutex iconv_mutex_;
  mutable iconv_t iconv_{};
};

auto make_charsets() {
  std::map<std::string_view, std::unique_ptr<Charset>> sets;
  for (const auto* name : {"utf8", "utf8mb3", "utf8mb4"}) sets[name] = std::make_unique<Utf8>();
  sets["ucs2"] = std::make_unique<Wide>(Wide::Form{});
  sets["utf16"] = std::make_unique<Wide>(Wide::Form{.surrogates = true});
  sets["utf16le"] = std::make_unique<Wide>(Wide::Form{.surrogates = true, .little_endian = true});
  sets["utf32"] = std::make_unique<Wide>(Wide::Form{.unit_bytes = 4});
  for (const auto& set : legacy_sets()) sets[set.name] = std::make_unique<Tabled>(set);
  return sets;
}

}  // namespace

const Charset* Charset::find(std::string_view mysql_name) {
  static const auto sets = make_charsets();
  const auto found = sets.find(lower_case(mysql_name));
  return found == sets.end() ? nullptr : found->second.get();
}

uint32_t widest_character(std::string_view charset) {
  const auto is_among = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::count(names, charset) > 0;
  };
  if (is_among({"", "utf8mb4", "utf16", "utf16le", "utf32", "gb18030"})) return 4;
  if (is_among({"utf8mb3", "utf8", "ujis", "eucjpms"})) return 3;
  return is_among({"ucs2", "big5", "cp932", "euckr", "gb2312", "gbk", "sjis"}) ? 2 : 1;
}

std::string shortened(std::string text, size_t most_bytes) {
  if (text.size() <= most_bytes) return text;
  while (most_bytes > 0 && continues_character(text[most_bytes])) --most_bytes;
  text.replace(most_bytes, text.npos, "...");
  return text;
}

}  // namespace tailrace
