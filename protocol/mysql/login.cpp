#include "protocol/mysql/login.hpp"

#include <algorithm>
#include <charconv>
#include <utility>

#include "protocol/byte_reader.hpp"
#include "protocol/mysql/packets.hpp"
#include "protocol/mysql/password.hpp"

namespace tailrace::mysql {
namespace {

// Local files and several statements in one query are left out on purpose.
constexpr uint32_t kLongPassword = 0x1;
constexpr uint32_t kLongColumnFlags = 0x4;
constexpr uint32_t kProtocol41 = 0x200;
constexpr uint32_t kTls = 0x800;
constexpr uint32_t kTransactions = 0x2000;
constexpr uint32_t kSecureConnection = 0x8000;
constexpr uint32_t kPluginAuth = 0x80000;
constexpr uint32_t kRequired = kProtocol41 | kSecureConnection | kPluginAuth;
constexpr uint32_t kWanted = kRequired | kLongPassword | kLongColumnFlags | kTransactions;

constexpr uint8_t kProtocolVersion = 10;
constexpr uint8_t kUtf8mb4GeneralCi = 45;
constexpr size_t kNonceBytes = 20;

constexpr std::string_view kNative = "mysql_native_password";
constexpr std::string_view kCachingSha2 = "caching_sha2_password";
constexpr std::string_view kSha256 = "sha256_password";
constexpr std::string_view kEd25519 = "client_ed25519";

constexpr char kMoreData = '\x01';
constexpr char kSwitchPlugin = '\xfe';
constexpr char kSha256KeyRequest = '\x01';
constexpr char kCachingSha2KeyRequest = '\x02';
constexpr std::string_view kCacheHit = "\x03";
constexpr std::string_view kCacheMiss = "\x04";

unsigned version_number(std::string_view text) {
  // MariaDB 10 puts this first, for the sake of old replicas.
  constexpr std::string_view kCompatibilityPrefix = "5.5.5-";
  if (text.starts_with(kCompatibilityPrefix)) text.remove_prefix(kCompatibilityPrefix.size());
  unsigned version = 0;
  for (int parts = 0; parts < 3; ++parts) {
    unsigned part = 0;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), part).ptr - text.data());
    if (text.starts_with('.')) text.remove_prefix(1);
    version = version * 100 + std::min(part, 99U);
  }
  return version;
}

}  // namespace

bool Greeting::offers_tls() const { return (capabilities & kTls) != 0; }

Greeting read_greeting(std::string_view packet) {
  throw_if_error(packet);
  ByteReader in{packet};
  if (in.u8("protocol version") != kProtocolVersion) throw DecodeError{"the greeting is not MySQL's"};
  const auto version = in.until_nul("server version");
  Greeting greeting{.mariadb = version.find("MariaDB") != std::string_view::npos, .version = version_number(version)};
  greeting.connection_id = in.u32("connection id");
  greeting.nonce = in.bytes(8, "nonce");
  in.skip(1, "filler");
  greeting.capabilities = in.u16("capabilities");
  in.skip(3, "collation and status");
  greeting.capabilities |= uint32_t{in.u16("capabilities")} << 16;
  if ((greeting.capabilities & kRequired) != kRequired) throw DecodeError{"the server is older than MySQL 5.5"};
  const size_t nonce_bytes = std::max<size_t>(in.u8("nonce length"), kNonceBytes + 1);
  in.skip(10, "reserved bytes");
  greeting.nonce += in.bytes(nonce_bytes - greeting.nonce.size(), "nonce");
  greeting.nonce.resize(kNonceBytes);
  greeting.plugin = in.until_nul("login plugin");
  return greeting;
}

// The greeting names only the server's default plugin. If the account has another, the server asks to switch.
Login::Login(const Greeting& greeting, std::string user, std::string password, bool tls)
    : user_{std::move(user)},
      password_{std::move(password)},
      tls_{tls},
      capabilities_{kWanted | (tls ? kTls : 0)},
      plugin_{greeting.plugin == kCachingSha2 ? kCachingSha2 : kNative},
      nonce_{greeting.nonce} {}

std::string Login::tls_request() const {
  constexpr uint32_t kMaxPacketBytes = 1 << 30;
  constexpr size_t kReservedBytes = 23;
  return little_endian(capabilities_, 4) + little_endian(kMaxPacketBytes, 4) + little_endian(kUtf8mb4GeneralCi, 1) +
         std::string(kReservedBytes, '\0');
}

std::string Login::response() {
  const auto token = start_plugin();
  return tls_request() + user_ + '\0' + little_endian(token.size(), 1) + token + plugin_ + '\0';
}

std::optional<std::string> Login::on_reply(std::string_view packet) {
  if (packet.starts_with(kSwitchPlugin)) return switch_plugin(packet.substr(1));
  if (packet.starts_with(kMoreData)) return continue_plugin(packet.substr(1));
  expect_ok(packet);
  awaited_ = Awaited::nothing;
  return std::nullopt;
}

std::string Login::switch_plugin(std::string_view request) {
  if (request.empty()) throw UnknownPlugin{"mysql_old_password"};
  ByteReader in{request};
  plugin_ = in.until_nul("login plugin");
  nonce_ = in.rest();
  // MariaDB tries an account's plugins in turn. If a server went back to an earlier one, the login would never end.
  if (std::ranges::count(tried_, plugin_) > 0) throw DecodeError{"the server asks for " + plugin_ + " twice"};
  tried_.push_back(plugin_);
  if (plugin_ != kEd25519) nonce_ = nonce_.substr(0, kNonceBytes);
  return start_plugin();
}

std::string Login::start_plugin() {
  awaited_ = plugin_ == kCachingSha2 ? Awaited::cache_result : Awaited::verdict;
  if (plugin_ == kNative) return native_token(password_, nonce_);
  if (plugin_ == kCachingSha2) return caching_sha2_token(password_, nonce_);
  if (plugin_ == kSha256) return password_or_key_request(kSha256KeyRequest);
  if (plugin_ == kEd25519) return ed25519_signature(password_, nonce_);
  if (plugin_ == kClearPassword && is_trusted_) return password_ + '\0';
  throw UnknownPlugin{plugin_};
}

std::optional<std::string> Login::continue_plugin(std::string_view data) {
  const auto awaited = std::exchange(awaited_, Awaited::verdict);
  if (awaited == Awaited::public_key) return rsa_encrypted(password_, nonce_, data);
  if (awaited == Awaited::cache_result && data == kCacheHit) return std::nullopt;
  if (awaited == Awaited::cache_result && data == kCacheMiss) return password_or_key_request(kCachingSha2KeyRequest);
  throw DecodeError{"the server sent data that " + plugin_ + " has no use for"};
}

// The password itself is only ever sent inside TLS.
std::string Login::password_or_key_request(char key_request) {
  if (tls_ || password_.empty()) return password_ + '\0';
  awaited_ = Awaited::public_key;
  return {key_request};
}

}  // namespace tailrace::mysql
