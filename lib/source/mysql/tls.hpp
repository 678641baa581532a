// What the source's TLS mode and files mean to OpenSSL.
#pragma once

#include <openssl/ssl.h>

#include <memory>

#include "lib/config/config.hpp"

namespace tailrace::mysql {

struct FreeTls {
  void operator()(SSL* tls) const { SSL_free(tls); }
};
using Tls = std::unique_ptr<SSL, FreeTls>;

// A client that is ready for its handshake. This reads the source's files, and throws SetupError for an unusable one.
Tls make_tls(const SourceConfig& source);

// Throws SetupError if the handshake met a certificate that the source's TLS mode does not accept.
void throw_if_untrusted(const SSL* tls, const SourceConfig& source);

}  // namespace tailrace::mysql
