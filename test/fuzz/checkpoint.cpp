// A checkpoint is refused as a mistake in the set-up, or what is saved of it opens again.
#include "lib/state/checkpoint.hpp"

#include <cstdlib>

#include "lib/base/errors.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace tailrace;
  std::string saved;
  try {
    saved = serialize(parse_checkpoint({reinterpret_cast<const char*>(data), size}, "the input"));
  } catch (const SetupError&) {
    return 0;
  }
  if (serialize(parse_checkpoint(saved, "the copy")) != saved) std::abort();
  return 0;
}
