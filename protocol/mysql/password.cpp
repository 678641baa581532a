#include "protocol/mysql/password.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <sodium.h>

#include <memory>

#include "protocol/decode_error.hpp"

namespace tailrace::mysql {
namespace {

template <typename Type>
auto owned(Type* pointer, void (*free)(Type*)) {
  return std::unique_ptr<Type, void (*)(Type*)>{pointer, free};
}

unsigned char* raw(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }

std::string digest(const EVP_MD* algorithm, std::string_view first, std::string_view second = {}) {
  const auto input = std::string{first}.append(second);
  std::string hash(EVP_MD_get_size(algorithm), '\0');
  if (EVP_Digest(input.data(), input.size(), raw(hash), nullptr, algorithm, nullptr) != 1) {
    throw std::runtime_error{std::string{"OpenSSL does not offer "} + EVP_MD_get0_name(algorithm)};
  }
  return hash;
}

std::string masked(std::string bytes, std::string_view mask) {
  if (mask.empty()) throw DecodeError{"the login's nonce is empty"};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<char>(bytes[i] ^ mask[i % mask.size()]);
  return bytes;
}

// Reduces a number of up to 64 bytes modulo the order of Ed25519's group.
std::string reduced(std::string number) {
  number.resize(crypto_core_ed25519_NONREDUCEDSCALARBYTES);
  std::string scalar(crypto_core_ed25519_SCALARBYTES, '\0');
  crypto_core_ed25519_scalar_reduce(raw(scalar), raw(number));
  return scalar;
}

std::string times_base_point(std::string scalar) {
  std::string point(crypto_core_ed25519_BYTES, '\0');
  crypto_scalarmult_ed25519_base_noclamp(raw(point), raw(scalar));
  return point;
}

}  // namespace

std::string native_token(std::string_view password, std::string_view nonce) {
  if (password.empty()) return {};
  const auto hash = digest(EVP_sha1(), password);
  return masked(hash, digest(EVP_sha1(), nonce, digest(EVP_sha1(), hash)));
}

std::string caching_sha2_token(std::string_view password, std::string_view nonce) {
  if (password.empty()) return {};
  const auto hash = digest(EVP_sha256(), password);
  return masked(hash, digest(EVP_sha256(), digest(EVP_sha256(), hash), nonce));
}

// RFC 8032 section 5.1.6, with the password in place of the 32-byte seed, which no signing call accepts.
std::string ed25519_signature(std::string_view password, std::string_view nonce) {
  if (sodium_init() < 0) throw std::runtime_error{"libsodium cannot start"};
  auto expanded = digest(EVP_sha512(), password);
  expanded[0] = static_cast<char>(expanded[0] & 0xf8);
  expanded[31] = static_cast<char>((expanded[31] & 0x3f) | 0x40);
  auto secret = reduced(expanded.substr(0, 32));
  auto blind = reduced(digest(EVP_sha512(), expanded.substr(32), nonce));
  const auto commitment = times_base_point(blind);
  auto challenge = reduced(digest(EVP_sha512(), commitment + times_base_point(secret), nonce));

  std::string product(crypto_core_ed25519_SCALARBYTES, '\0');
  std::string response = product;
  crypto_core_ed25519_scalar_mul(raw(product), raw(challenge), raw(secret));
  crypto_core_ed25519_scalar_add(raw(response), raw(product), raw(blind));
  return commitment + response;
}

std::string rsa_encrypted(std::string_view password, std::string_view nonce, std::string_view public_key_pem) {
  const std::string pem{public_key_pem};
  const auto text = owned(BIO_new_mem_buf(pem.c_str(), -1), BIO_free_all);
  // Without a callback of ours, a PEM header that claims encryption makes OpenSSL prompt on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  const auto key = owned(PEM_read_bio_PUBKEY(text.get(), nullptr, no_passphrase, nullptr), EVP_PKEY_free);
  if (!key) throw DecodeError{"the server's public key is unreadable"};

  auto plain = masked(std::string{password} + '\0', nonce);
  const auto context = owned(EVP_PKEY_CTX_new(key.get(), nullptr), EVP_PKEY_CTX_free);
  size_t size = EVP_PKEY_get_size(key.get());
  std::string encrypted(size, '\0');
  if (EVP_PKEY_encrypt_init(context.get()) <= 0 ||
      EVP_PKEY_CTX_set_rsa_padding(context.get(), RSA_PKCS1_OAEP_PADDING) <= 0 ||
      EVP_PKEY_encrypt(context.get(), raw(encrypted), &size, raw(plain), plain.size()) <= 0) {
    throw DecodeError{"the server's public key cannot carry a password this long without TLS"};
  }
  encrypted.resize(size);
  return encrypted;
}

}  // namespace tailrace::mysql
