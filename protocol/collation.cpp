#include <array>

#include "protocol/charset.hpp"

namespace tailrace {
namespace {

// clang-format off
constexpr std::array<std::string_view, 100> kFirstHundred{
    "", "big5", "latin2", "dec8", "cp850", "latin1", "hp8", "koi8r", "latin1", "latin2", "swe7", "ascii", "ujis",
    "sjis", "cp1251", "latin1", "hebrew", "", "tis620", "euckr", "latin7", "latin2", "koi8u", "cp1251", "gb2312",
    "greek", "cp1250", "latin2", "gbk", "cp1257", "latin5", "latin1", "armscii8", "utf8mb3", "cp1250", "ucs2",
    "cp866", "keybcs2", "macce", "macroman", "cp852", "latin7", "latin7", "macce", "cp1250", "utf8mb4", "utf8mb4",
    "latin1", "latin1", "latin1", "cp1251", "cp1251", "cp1251", "macroman", "utf16", "utf16", "utf16le", "cp1256",
    "cp1257", "cp1257", "utf32", "utf32", "utf16le", "binary", "armscii8", "ascii", "cp1250", "cp1256", "cp866",
    "dec8", "greek", "hebrew", "hp8", "keybcs2", "koi8r", "koi8u", "utf8mb3", "latin2", "latin5", "latin7", "cp850",
    "cp852", "swe7", "utf8mb3", "big5", "euckr", "gb2312", "gbk", "sjis", "tis620", "ucs2", "ujis", "geostd8",
    "geostd8", "latin1", "cp932", "cp932", "eucjpms", "eucjpms", "cp1250"};
// clang-format on

struct Run {
  unsigned first;
  unsigned last;
  std::string_view charset;
};

// Ids from 576 on are MariaDB's, which reserves 256 ids for the UCA 14 collations of each Unicode set.
constexpr Run kRuns[]{{101, 124, "utf16"},     {128, 159, "ucs2"},      {160, 183, "utf32"},   {192, 223, "utf8mb3"},
                      {224, 247, "utf8mb4"},   {248, 250, "gb18030"},   {255, 323, "utf8mb4"}, {576, 607, "utf8mb3"},
                      {608, 639, "utf8mb4"},   {640, 671, "ucs2"},      {672, 703, "utf16"},   {736, 767, "utf32"},
                      {2048, 2303, "utf8mb3"}, {2304, 2559, "utf8mb4"}, {2560, 2815, "ucs2"},  {2816, 3071, "utf16"},
                      {3072, 3327, "utf32"}};

// MariaDB numbers the NO PAD twin of a collation by adding this.
constexpr unsigned kNoPad = 1024;

}  // namespace

std::string_view charset_of_collation(unsigned id) {
  if (id >= kNoPad && id < kNoPad + 248) id -= kNoPad;
  if (id < kFirstHundred.size()) return kFirstHundred[id];
  for (const auto& run : kRuns) {
    if (id >= run.first && id <= run.last) return run.charset;
  }
  return {};
}

}  // namespace tailrace
