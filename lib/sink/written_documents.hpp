#pragma once

#include <vector>

#include "lib/base/digest.hpp"
#include "lib/model/actions.hpp"

namespace tailrace {

// Digests of the writes that the sink has acknowledged lately, so that one which would change nothing can be dropped.
// An id has one slot, which other ids share. Whatever is sent for any of them takes the slot over.
class WrittenDocuments {
 public:
  using Digest = KeyedHash::Digest;

  static constexpr Digest kNone{};

  explicit WrittenDocuments(size_t slots) : count_{slots} {}

  // `lines` are an action's bulk lines, which name its index, id and routing. After Target::forget_writes(), the result
  // equals no earlier one.
  Digest digest_of(const Target& target, std::string_view lines) const { return hash_.of(lines, target.owner().epoch); }

  // The table is larger than the CPU's cache. Call it before digest_of(), which takes as long as the load.
  void prefetch(size_t id_hash) const {
    if (!slots_.empty()) __builtin_prefetch(&slots_[id_hash % count_]);
  }
  bool has(size_t id_hash, const Digest& digest) const {
    return digest != kNone && !slots_.empty() && slots_[id_hash % count_] == digest;
  }
  void set(size_t id_hash, const Digest& digest) {
    if (slots_.empty() && digest == kNone) return;
    slots_.resize(count_);
    slots_[id_hash % count_] = digest;
  }

 private:
  const size_t count_;
  const KeyedHash hash_;
  std::vector<Digest> slots_;  // Empty until the first digest.
};

}  // namespace tailrace
