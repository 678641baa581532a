// How each login plugin proves knowledge of a password, given the server's nonce.
#pragma once

#include <string>
#include <string_view>

namespace tailrace::mysql {

std::string native_token(std::string_view password, std::string_view nonce);
std::string caching_sha2_token(std::string_view password, std::string_view nonce);
std::string ed25519_signature(std::string_view password, std::string_view nonce);

// For a full SHA-2 login without TLS. Throws DecodeError if the key is unusable, or the password is too long for it.
std::string rsa_encrypted(std::string_view password, std::string_view nonce, std::string_view public_key_pem);

}  // namespace tailrace::mysql
