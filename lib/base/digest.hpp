#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tailrace {

// Sixty-four lower-case hex digits.
std::string sha256_hex(std::string_view bytes);

// SipHash under a random key. It is quick, and no text can be crafted to give the digest of another.
class KeyedHash {
 public:
  using Digest = std::array<uint64_t, 2>;

  KeyedHash();

  // Each salt gives unrelated digests.
  Digest of(std::string_view bytes, uint64_t salt = 0) const;

 private:
  Digest key_;
};

}  // namespace tailrace
