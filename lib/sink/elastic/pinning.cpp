#include "lib/sink/elastic/pinning.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <array>

#include "lib/base/errors.hpp"

namespace tailrace::http {
namespace {

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  X509_digest(certificate, EVP_sha256(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

// Anyone can send the authority's certificate. So it is only made the root, and the chain is then verified as usual.
int verify_chain(X509_STORE_CTX* context, void* fingerprint) {
  STACK_OF(X509)* const sent = X509_STORE_CTX_get0_untrusted(context);
  STACK_OF(X509)* const roots = sk_X509_new_null();
  for (int at = 0; at < sk_X509_num(sent); ++at) {
    X509* const certificate = sk_X509_value(sent, at);
    if (fingerprint_of(certificate) == *static_cast<const std::string*>(fingerprint)) sk_X509_push(roots, certificate);
  }
  X509_STORE_CTX_set0_trusted_stack(context, roots);
  X509_STORE_CTX_set_flags(context, X509_V_FLAG_PARTIAL_CHAIN);
  const int verdict = X509_verify_cert(context);
  sk_X509_free(roots);
  return verdict > 0 ? 1 : 0;
}

CURLcode verify_by_fingerprint(CURL* /*handle*/, void* context, void* fingerprint) {
  SSL_CTX_set_cert_verify_callback(static_cast<SSL_CTX*>(context), verify_chain, fingerprint);
  return CURLE_OK;
}

}  // namespace

void pin_authority(CURL* handle, const std::string& fingerprint) {
  if (curl_easy_setopt(handle, CURLOPT_SSL_CTX_FUNCTION, verify_by_fingerprint) != CURLE_OK)
    throw SetupError{"sink.ca_fingerprint needs a libcurl that is built with OpenSSL", "set sink.ca_file instead"};
  curl_easy_setopt(handle, CURLOPT_SSL_CTX_DATA, &fingerprint);
  curl_easy_setopt(handle, CURLOPT_CAINFO, nullptr);
  curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
}

}  // namespace tailrace::http
