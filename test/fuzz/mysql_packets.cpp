// The first byte picks the exchange. The rest is what a server sends, which arrives in small pieces.
#include <algorithm>
#include <cstdint>

#include "protocol/decode_error.hpp"
#include "protocol/mysql/framing.hpp"
#include "protocol/mysql/login.hpp"
#include "protocol/mysql/packets.hpp"
#include "protocol/mysql/result_reader.hpp"

namespace {

using namespace tailrace;
using namespace tailrace::mysql;

struct Wire {
  std::string_view next() {
    while (true) {
      if (const auto packet = framer.next()) return *packet;
      if (bytes.empty()) throw DecodeError{"the input ended"};
      const auto room = framer.room();
      const size_t size = bytes.copy(room.data(), std::min<size_t>(room.size(), 61));
      bytes.remove_prefix(size);
      framer.commit(size);
    }
  }

  std::string_view bytes;
  Framer framer;
};

void log_in(Wire& wire, bool tls) {
  Login login{read_greeting(wire.next()), "user", "password", tls};
  wire.framer.frame_reply(login.response());
  while (!login.done()) {
    if (const auto answer = login.on_reply(wire.next())) wire.framer.frame_reply(*answer);
  }
}

void query(Wire& wire) {
  wire.framer.frame_command(query_command("SELECT 1"));
  for (ResultReader result; !result.done();) {
    const auto row = result.on_packet(wire.next());
    if (row && row->size() != result.columns().size()) __builtin_trap();
  }
}

void dump(Wire& wire) {
  wire.framer.frame_command(dump_command(1, "", 4, false));
  while (read_event(wire.next())) {
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  Wire wire{{reinterpret_cast<const char*>(data) + 1, size - 1}};
  try {
    switch (data[0] % 4) {
      case 0: log_in(wire, false); break;
      case 1: log_in(wire, true); break;
      case 2: query(wire); break;
      default: dump(wire);
    }
  } catch (const DecodeError&) {
  } catch (const ErrorReply&) {
  } catch (const UnknownPlugin&) {
  }
  return 0;
}
