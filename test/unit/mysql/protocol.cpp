#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>

#include "protocol/charset.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/mysql/framing.hpp"
#include "protocol/mysql/login.hpp"
#include "protocol/mysql/packets.hpp"
#include "protocol/mysql/result_reader.hpp"
#include "test/catch.hpp"
#include "test/unit/mysql/recorded.hpp"

namespace tailrace::mysql {
namespace {

using namespace recorded;
using namespace std::string_literals;

void feed(Framer& framer, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto room = framer.room();
    const size_t size = bytes.copy(room.data(), room.size());
    framer.commit(size);
    bytes.remove_prefix(size);
  }
}

void replay(const Conversation& conversation, const std::string& user, const std::string& password = kPassword) {
  Login login{read_greeting(conversation[0].payload), user, password, false};
  std::optional<std::string> answer = login.response();
  for (const auto& packet : std::span{conversation}.subspan(1)) {
    REQUIRE_FALSE(login.done());
    if (packet.from_server) {
      REQUIRE_FALSE(answer);
      answer = login.on_reply(packet.payload);
    } else {
      REQUIRE(std::exchange(answer, std::nullopt) == packet.payload);
    }
  }
  CHECK(login.done());
}

const std::string kNonce = "abcdefghij0123456789";

Login started_login(bool tls) {
  Login login{Greeting{.nonce = kNonce, .plugin = "caching_sha2_password"}, "user", kPassword, tls};
  login.response();
  return login;
}

std::string switch_to(const std::string& plugin) { return '\xfe' + plugin + '\0' + kNonce + '\0'; }

// Stands for the server in a full SHA-2 login without TLS.
class KeyPair {
 public:
  std::string public_pem() const {
    const std::unique_ptr<BIO, decltype(&BIO_free)> out{BIO_new(BIO_s_mem()), BIO_free};
    PEM_write_bio_PUBKEY(out.get(), key_.get());
    char* text = nullptr;
    const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &text));
    return {text, size};
  }

  std::string password_in(const std::string& encrypted) const {
    const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context{EVP_PKEY_CTX_new(key_.get(), nullptr),
                                                                              EVP_PKEY_CTX_free};
    std::vector<uint8_t> plain(encrypted.size());
    size_t size = plain.size();
    EVP_PKEY_decrypt_init(context.get());
    EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING);
    EVP_PKEY_decrypt(context.get(), plain.data(), &size, reinterpret_cast<const uint8_t*>(encrypted.data()),
                     encrypted.size());
    std::string password;
    for (size_t i = 0; i < size; ++i) password += static_cast<char>(plain[i] ^ kNonce[i % kNonce.size()]);
    return password;
  }

 private:
  std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key_{EVP_RSA_gen(1024), EVP_PKEY_free};
};

std::optional<std::string> converted(std::string_view charset, std::string_view hex) {
  Buffer out;
  out.append("<");
  const bool certain = Charset::find(charset)->to_utf8(unhex(hex), out);
  if (certain) return std::string{out.view(1)};
  CHECK(out.view() == "<");
  return std::nullopt;
}

}  // namespace

TEST_CASE("a packet survives framing at every size around a full frame") {
  constexpr size_t kFull = Framer::kFullFrameBytes;
  const size_t size = GENERATE(size_t{0}, size_t{1}, +kFull - 1, +kFull, +kFull + 1, 2 * kFull + 7);
  std::string payload(size, 'x');
  for (size_t at = 0; at < size; at += 4099) payload[at] = static_cast<char>(at / 4099);
  Framer sender, receiver;
  const auto frames = sender.frame_command(payload);
  CHECK(frames.size() == size + 4 * (size / kFull + 1));

  feed(receiver, std::string_view{frames}.substr(0, frames.size() - 1));
  CHECK_FALSE(receiver.has_packet());
  feed(receiver, frames.back() + sender.frame_reply("next"));
  CHECK((receiver.next() == payload));
  CHECK(receiver.next() == "next");
  CHECK(receiver.empty());
  receiver.room();
  CHECK(receiver.capacity() == Framer::kUsualCapacity);
}

TEST_CASE("a claimed length takes no memory") {
  Framer framer;
  feed(framer, unhex("ffffff00aa"));
  CHECK_FALSE(framer.next());
  framer.room();
  CHECK(framer.capacity() == Framer::kUsualCapacity);
}

TEST_CASE("sequence numbers wrap, and only an error may be out of turn") {
  Framer sender, receiver;
  for (int i = 0; i < 260; ++i) {
    feed(receiver, sender.frame_reply("a"));
    REQUIRE(receiver.next() == "a");
  }
  feed(receiver, unhex("03000000ffbf0f"));
  CHECK(receiver.next() == unhex("ffbf0f"));
  feed(receiver, "SSH-2.0-OpenSSH");
  CHECK_THROWS_AS(receiver.next(), DecodeError);
}

TEST_CASE("a greeting tells the vendor and version") {
  const auto mysql = read_greeting(kCachingSha2[0].payload);
  CHECK(std::tuple{mysql.mariadb, mysql.version, mysql.connection_id} == std::tuple{false, 80402, 62});
  CHECK(mysql.offers_tls());
  const auto mariadb = read_greeting(kEd25519[0].payload);
  CHECK(std::tuple{mariadb.mariadb, mariadb.version} == std::tuple{true, 101119});

  CHECK_THROWS_WITH(read_greeting("\xff\x10\x04Too many connections"), "Too many connections");
  for (size_t size = 0; size < kNative[0].payload.size(); ++size) {
    CHECK_THROWS_AS(read_greeting(kNative[0].payload.substr(0, size)), DecodeError);
  }
}

TEST_CASE("each plugin says what a real server accepted") {
  replay(kCachingSha2, "c");
  replay(kNative, "n");
  replay(kEd25519, "ed");
  replay(kTwoPlugins, "two");
  CHECK_THROWS_WITH(replay(kDenied, "n", "bad"), "Access denied for user 'n'@'localhost' (using password: YES)");
}

TEST_CASE("a full SHA-2 login sends the password inside TLS, or else under the server's key") {
  const auto [demand, key_request] =
      GENERATE(std::pair{"\x01\x04"s, "\x02"s}, std::pair{switch_to("sha256_password"), "\x01"s});
  CHECK(started_login(true).on_reply(demand) == kPassword + '\0');

  auto login = started_login(false);
  CHECK(login.on_reply(demand) == key_request);
  CHECK_THROWS_AS(Login{login}.on_reply("\x01no key"), DecodeError);
  const KeyPair server;
  CHECK(server.password_in(login.on_reply('\x01' + server.public_pem()).value_or("")) == kPassword + '\0');
}

TEST_CASE("a login is not talked into giving the password away, or into going on for ever") {
  auto login = started_login(false);
  CHECK_THROWS_AS(Login{login}.on_reply(switch_to("mysql_clear_password")), UnknownPlugin);
  CHECK_THROWS_AS(Login{login}.on_reply("\xfe"), UnknownPlugin);
  login.on_reply(switch_to("mysql_native_password"));
  CHECK_THROWS_AS(Login{login}.on_reply("\x01\x04"), DecodeError);
  CHECK_THROWS_AS(login.on_reply(switch_to("mysql_native_password")), DecodeError);
}

TEST_CASE("a result gives its columns and rows") {
  ResultReader result;
  std::vector<std::vector<Cell>> rows;
  for (const auto& packet : std::span{kSelect}.subspan(1)) {
    REQUIRE_FALSE(result.done());
    if (const auto row = result.on_packet(packet.payload)) rows.emplace_back(row->begin(), row->end());
  }
  CHECK(result.done());
  REQUIRE(rows.size() == 2);
  CHECK(rows[1] == std::vector{Cell::of("2"), Cell::null(), Cell::of(""), Cell::of("1.50"), Cell::of("é")});
  const auto& [name, type, flags, collation, length, decimals] = result.columns().at(3);
  CHECK(std::tuple{name, type, collation, length, decimals} == std::tuple{"d", 246, 63, 5, 2});
  CHECK((flags & ResultColumn::kNotNull) != 0);
}

TEST_CASE("a malformed result is refused") {
  CHECK_THROWS_WITH(ResultReader{}.on_packet("\xfbsecret.txt"), ContainsSubstring("local file"));
  CHECK_THROWS_AS(ResultReader{}.on_packet(unhex("feffffffffffffff7f")), DecodeError);
  ResultReader result;
  for (const auto& packet : std::span{kSelect}.subspan(1, 7)) result.on_packet(packet.payload);
  CHECK_THROWS_AS(result.on_packet(unhex("fbfbfbfb")), DecodeError);
  CHECK_THROWS_AS(result.on_packet(unhex("fbfbfbfbfbfb")), DecodeError);
  CHECK_THROWS_AS(result.on_packet(unhex("feffffffffffffff7f")), DecodeError);
}

TEST_CASE("the replication commands have their documented layout") {
  CHECK(dump_command(7, "b.1", 0x104, false) == unhex("12"
                                                      "04010000"
                                                      "0100"
                                                      "07000000") +
                                                    "b.1");
  CHECK(dump_gtid_command(7, "set", true) == unhex("1e"
                                                   "0400"
                                                   "07000000"
                                                   "00000000"
                                                   "0400000000000000"
                                                   "03000000") +
                                                 "set");
  CHECK(register_replica_command(7) == unhex("150700000008") + "tailrace" + std::string(12, '\0'));
}

TEST_CASE("text converts as the server converts it") {
  const auto [charset, hex, text] = GENERATE(table<std::string, std::string, std::string>({
      {"latin1", "61e980", "aé€"},
      {"LATIN1", "819d", "\u0081\u009d"},
      {"cp1251", "c6", "Ж"},
      {"koi8u", "95", "•"},
      {"swe7", "245b", "$Ä"},
      {"sjis", "5c7e935cb1", "\\~貼ｱ"},
      {"ujis", "a4a28fb0a1", "あ丂"},
      {"gbk", "d6d041", "中A"},
      {"gb18030", "9439fc36", "😀"},
      {"big5", "a4a4", "中"},
      {"euckr", "b0a1", "가"},
      {"ucs2", "006120ac", "a€"},
      {"utf16", "d83dde00", "😀"},
      {"utf16le", "3dd800de", "😀"},
      {"utf32", "0001f600", "😀"},
      {"utf8", "c3a9", "é"},
      {"ascii", "", ""},
  }));
  CHECK(converted(charset, hex) == text);
}

TEST_CASE("text that is in doubt is refused whole") {
  const auto [charset, hex] = GENERATE(table<std::string, std::string>({
      {"ascii", "6180"},
      {"cp1256", "618a"},
      {"big5", "61c6a1"},
      {"gbk", "61d6"},
      {"ujis", "8041"},
      {"ucs2", "d83dde00"},
      {"utf16", "0061d83d"},
      {"utf16", "d83d0061"},
      {"utf16", "00"},
      {"utf32", "00110000"},
      {"utf8mb4", "61c3"},
  }));
  CHECK_FALSE(converted(charset, hex));
}

TEST_CASE("collations of both vendors name a character set that can be read") {
  CHECK(charset_of_collation(8) == "latin1");
  CHECK(charset_of_collation(255) == "utf8mb4");
  CHECK(charset_of_collation(1057) == "utf8mb3");
  CHECK(charset_of_collation(2304) == "utf8mb4");
  CHECK(charset_of_collation(5000).empty());
  for (unsigned id = 0; id < 4096; ++id) {
    const auto name = charset_of_collation(id);
    REQUIRE((Charset::find(name) == nullptr) == (name.empty() || name == "binary"));
  }
}

}  // namespace tailrace::mysql
