#include "lib/base/digest.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <sodium/crypto_shorthash_siphash24.h>

#include <random>

namespace tailrace {

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

KeyedHash::KeyedHash() {
  std::random_device entropy;
  std::uniform_int_distribution<uint64_t> any;
  key_ = {any(entropy), any(entropy)};
}

KeyedHash::Digest KeyedHash::of(std::string_view bytes, uint64_t salt) const {
  const Digest key{key_[0], key_[1] ^ salt};
  Digest digest;
  crypto_shorthash_siphashx24(reinterpret_cast<unsigned char*>(digest.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
                              reinterpret_cast<const unsigned char*>(key.data()));
  return digest;
}

}  // namespace tailrace
