#include "protocol/mysql/packets.hpp"

#include "protocol/byte_reader.hpp"

namespace tailrace::mysql {
namespace {

constexpr char kQuit = 0x01;
constexpr char kQuery = 0x03;
constexpr char kBinlogDump = 0x12;
constexpr char kRegisterReplica = 0x15;
constexpr char kBinlogDumpGtid = 0x1e;

constexpr uint16_t kDumpWithoutWaiting = 1;
constexpr uint16_t kDumpThroughGtid = 4;
constexpr uint64_t kFirstEventOffset = 4;

}  // namespace

void throw_if_error(std::string_view packet) {
  if (!is_error(packet)) return;
  ByteReader in{packet.substr(1)};
  const uint16_t code = in.u16("error code");
  if (in.unread().starts_with('#')) in.skip(6, "SQL state");
  throw ErrorReply{code, std::string{in.rest()}};
}

void expect_ok(std::string_view packet) {
  throw_if_error(packet);
  if (!is_ok(packet)) throw DecodeError{"a reply is neither OK nor an error"};
}

std::optional<std::string_view> read_event(std::string_view packet) {
  if (is_ok(packet)) return packet.substr(1);
  throw_if_error(packet);
  if (!is_eof(packet)) throw DecodeError{"a packet of the binlog stream holds no event"};
  return std::nullopt;
}

std::string little_endian(uint64_t value, size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes += static_cast<char>(value);
  return bytes;
}

std::string query_command(std::string_view sql) { return kQuery + std::string{sql}; }

std::string quit_command() { return {kQuit}; }

std::string register_replica_command(uint32_t server_id) {
  constexpr std::string_view kHost = "tailrace";
  constexpr size_t kUnusedBytes = 12;  // An empty user and password; a port, a rank and a source id of zero.
  return kRegisterReplica + little_endian(server_id, 4) + little_endian(kHost.size(), 1) + std::string{kHost} +
         std::string(kUnusedBytes, '\0');
}

std::string dump_command(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more) {
  return kBinlogDump + little_endian(offset, 4) + little_endian(wait_for_more ? 0 : kDumpWithoutWaiting, 2) +
         little_endian(server_id, 4) + std::string{file};
}

std::string dump_gtid_command(uint32_t server_id, std::string_view encoded_set, bool wait_for_more) {
  const uint16_t flags = kDumpThroughGtid | (wait_for_more ? 0 : kDumpWithoutWaiting);
  const auto no_file_name = little_endian(0, 4);
  return kBinlogDumpGtid + little_endian(flags, 2) + little_endian(server_id, 4) + no_file_name +
         little_endian(kFirstEventOffset, 8) + little_endian(encoded_set.size(), 4) + std::string{encoded_set};
}

}  // namespace tailrace::mysql
