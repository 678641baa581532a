// A checkpoint is refused as a mistake in the set-up, or what is saved of it opens again.
#include "lib/state/checkpoint.hpp"

#include <cstdlib>

#include "lib/base/errors.hpp"
#include "lib/source/mysql/position.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tailrace;
  std::string saved;
  try {
    Checkpoint checkpoint = parse_checkpoint({reinterpret_cast<const char*>(data), size}, "the input");
    checkpoint.position = SourcePosition{checkpoint.position.as<mysql::StreamPosition>()};
    saved = serialize(checkpoint);
  } catch (const SetupError&) {
    return 0;
  }
  Checkpoint copy = parse_checkpoint(saved, "the copy");
  copy.position = SourcePosition{copy.position.as<mysql::StreamPosition>()};
  if (serialize(copy) != saved) std::abort();
  return 0;
}
