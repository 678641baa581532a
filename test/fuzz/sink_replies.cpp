// A bulk reply has a verdict for each action or for none, and a stored document lies within its reply.
#include <cstdint>
#include <cstdlib>

#include "protocol/bulk_reply.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/search_reply.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tailrace;
  constexpr size_t kActions = 2;
  std::string body{reinterpret_cast<const char*>(data), size};
  for (const long status : {200, 400}) {
    for (const auto detail : {bulk::Detail::items, bulk::Detail::summary}) {
      const auto reply = bulk::read_reply(status, body, kActions, detail);
      if (reply.items.size() != (reply.kind == bulk::Reply::Kind::items ? kActions : 0)) std::abort();
    }
  }
  try {
    search::ReplyReader reader;
    for (const search::Hit& hit : reader.read(body).hits) {
      if (body.find(hit.source) == body.npos) std::abort();
    }
  } catch (const DecodeError&) {
    return 0;
  }
  return 0;
}
