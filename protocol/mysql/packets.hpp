// The payloads of commands, and of the replies that any of them may get.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tailrace::mysql {

// An ERR packet.
class ErrorReply : public std::runtime_error {
 public:
  ErrorReply(uint16_t error_code, const std::string& message) : std::runtime_error{message}, code{error_code} {}

  uint16_t code;
};

inline bool is_ok(std::string_view packet) { return packet.starts_with('\0'); }
inline bool is_error(std::string_view packet) { return packet.starts_with('\xff'); }
// The size is tested because a row may start with the same byte, as the length of a value of 16 MB or more.
inline bool is_eof(std::string_view packet) { return packet.starts_with('\xfe') && packet.size() < 9; }

// Throws the packet as an ErrorReply if it is one.
void throw_if_error(std::string_view packet);
void expect_ok(std::string_view packet);

// Returns the event in a packet of a binlog dump, or nothing at the end of the stream.
std::optional<std::string_view> read_event(std::string_view packet);

std::string little_endian(uint64_t value, size_t width);

std::string query_command(std::string_view sql);
std::string quit_command();
std::string register_replica_command(uint32_t server_id);
std::string dump_command(uint32_t server_id, std::string_view file, uint32_t offset, bool wait_for_more);
std::string dump_gtid_command(uint32_t server_id, std::string_view encoded_set, bool wait_for_more);

}  // namespace tailrace::mysql
