#include "protocol/pgoutput/decoder.hpp"

#include "test/catch.hpp"

namespace tailrace::pgoutput {
namespace {

using namespace std::string_literals;

std::string number(uint64_t value, int width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(value >> 8 * width);
  return bytes;
}

std::string framed(const std::string& message) { return 'w' + std::string(24, '\0') + message; }
std::string value(const std::string& text) { return 't' + number(text.size(), 4) + text; }
std::string row(char kind, const std::string& values) { return kind + number(3, 2) + values; }
std::string change(char kind, const std::string& rows) { return framed(kind + number(7, 4) + rows); }

// The relation 7, whose identity is its first column or, with `is_full`, all three.
std::string relation(bool is_full) {
  std::string message = 'R' + number(7, 4) + "public\0t\0"s + (is_full ? 'f' : 'd') + number(3, 2);
  for (const char name : {'a', 'b', 'c'})
    message += number(is_full || name == 'a' ? 1 : 0, 1) + name + '\0' + number(25, 4) + number(UINT32_MAX, 4);
  return framed(message);
}

const std::string kBegin = framed('B' + number(100, 8) + number(5, 8) + number(42, 4));
const std::string kCommit = framed("C\0"s + number(100, 8) + number(148, 8) + number(5, 8));

Decoder in_transaction(bool is_full = false) {
  Decoder decoder;
  decoder.decode(kBegin);
  decoder.decode(relation(is_full));
  return decoder;
}

std::string shown(const std::string& bytes, bool is_full = false) {
  Decoder decoder = in_transaction(is_full);
  const auto decoded = std::get<Change>(decoder.decode(bytes));
  const auto cells = [](Row cells_of_row) {
    std::string text;
    for (const Cell& cell : cells_of_row) text += cell.has_value() ? cell.text : cell.known() ? "-" : "u";
    return text;
  };
  return cells(decoded.before) + '>' + cells(decoded.after);
}

}  // namespace

TEST_CASE("a transaction gives its places, its id and its time") {
  Decoder decoder;
  const auto begin = std::get<Begin>(decoder.decode(kBegin));
  CHECK(begin.commit == 100);
  CHECK(begin.xid == 42);
  CHECK(begin.committed_at.count() == 946'684'800'000'005);
  CHECK(std::get<Keepalive>(decoder.decode('k' + number(90, 8) + number(0, 8) + '\1')).sent == 90);
  CHECK(std::holds_alternative<Ignored>(decoder.decode(framed("Yanything"))));
  const auto truncate = framed('T' + number(2, 4) + '\1' + number(7, 4) + number(8, 4));
  CHECK(std::get<Truncate>(decoder.decode(truncate)).oids == std::vector<uint32_t>{7, 8});
  CHECK(decoder.is_in_transaction());
  CHECK(std::get<Commit>(decoder.decode(kCommit)).end == 148);
  CHECK_FALSE(decoder.is_in_transaction());
}

TEST_CASE("a cell is known only if the log proves its value") {
  const auto one = value("1");
  const auto two = value("2");
  CHECK(shown(change('I', row('N', one + 'n' + two))) == ">1-2");
  CHECK(shown(change('D', row('K', one + "nn"))) == "1uu>");
  CHECK(shown(change('D', row('O', one + "nn")), true) == "1-->");
  CHECK(shown(change('U', row('N', one + two + 'u'))) == "1uu>12u");
  CHECK(shown(change('U', row('K', one + "nn") + row('N', two + "nu"))) == "1uu>2-u");
  CHECK(shown(change('U', row('K', one + "nn") + row('N', 'u' + two + 'n'))) == "1uu>12-");
  CHECK(shown(change('U', row('O', one + 'n' + two) + row('N', one + one + 'u')), true) == "1-2>112");
}

TEST_CASE("messages that are cut short, malformed or out of order are refused") {
  const auto update = change('U', row('K', value("1") + "nn") + row('N', value("2") + "nu"));
  for (const std::string& whole : {update, kCommit, relation(false)}) {
    for (size_t size = 0; size < whole.size(); ++size)
      CHECK_THROWS_AS(in_transaction().decode(whole.substr(0, size)), DecodeError);
  }
  for (const std::string& bad :
       {kBegin, update + 'x', framed("Z"), change('D', row('N', "nnn")), change('I', row('K', "nnn")),
        change('I', row('N', "nnb")), change('I', 'N' + number(2, 2) + "nn"),
        framed('I' + number(8, 4) + row('N', "nnn")), framed('T' + number(UINT32_MAX, 4) + '\0')})
    CHECK_THROWS_AS(in_transaction().decode(bad), DecodeError);
  CHECK_THROWS_AS(Decoder{}.decode(kCommit), DecodeError);
  CHECK_THROWS_AS(Decoder{}.decode(update), DecodeError);
}

TEST_CASE("places and reports have the server's form") {
  CHECK(parse_lsn("16/B374D848") == 0x16'B374D848);
  CHECK(lsn_text(0x16'0000D848) == "16/D848");
  for (const auto* bad : {"", "16", "/1", "1/", "1/2/3", "100000000/0"}) CHECK_THROWS_AS(parse_lsn(bad), DecodeError);
  const std::chrono::system_clock::time_point now{std::chrono::seconds{946'684'801}};
  CHECK(status_update(9, 5, true, now) ==
        'r' + number(9, 8) + number(5, 8) + number(5, 8) + number(1'000'000, 8) + '\1');
}

}  // namespace tailrace::pgoutput
