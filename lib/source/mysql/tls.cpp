#include "lib/source/mysql/tls.hpp"

#include <fmt/core.h>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ssl/context.hpp>

#include "lib/base/async.hpp"

namespace tailrace::mysql {
namespace {

namespace ssl = asio::ssl;

constexpr size_t kTlsReadBytes = 128 << 10;

bool verifies(const SourceConfig& source) {
  return source.tls == TlsMode::verify_ca || source.tls == TlsMode::verify_identity;
}

ssl::context make_tls_context(const SourceConfig& source) {
  ssl::context context{ssl::context::tls_client};
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  // Packets have their own framing, so a stream that is cut short cannot pass for a whole one.
  SSL_CTX_set_options(context.native_handle(), SSL_OP_IGNORE_UNEXPECTED_EOF);
#if OPENSSL_VERSION_NUMBER < 0x30500000  // Later ones begin with a post-quantum group, which is worth its cost.
  // The default groups in another order. MySQL turns down X25519 and asks for P-384, at 10 ms a connection.
  SSL_CTX_set1_groups_list(context.native_handle(),
                           "P-256:X25519:X448:P-521:P-384:ffdhe2048:ffdhe3072:ffdhe4096:ffdhe6144:ffdhe8192");
#endif
  SSL_CTX_set_read_ahead(context.native_handle(), 1);
  SSL_CTX_set_default_read_buffer_len(context.native_handle(), kTlsReadBytes);
  context.set_password_callback([](size_t, ssl::context::password_purpose) { return std::string{}; });
  error_code error;
  const auto check = [&](std::string_view key, const std::filesystem::path& file, std::string_view content) {
    if (!error) return;
    throw SetupError{fmt::format("source.{} {} is unusable: {}", key, file.string(), error.message()),
                     fmt::format("give a PEM file with {}", content)};
  };
  if (verifies(source)) {
    context.set_verify_mode(ssl::verify_peer);
    source.ca_file.empty() ? context.set_default_verify_paths(error) : context.load_verify_file(source.ca_file, error);
    check("ca_file", source.ca_file, "the certificate of the authority that signed the server's");
  }
  if (!source.cert_file.empty()) {
    context.use_certificate_chain_file(source.cert_file, error);
    check("cert_file", source.cert_file, "the client's certificate");
    context.use_private_key_file(source.key_file, ssl::context::pem, error);
    check("key_file", source.key_file, "that certificate's key, without a passphrase");
  }
  return context;
}

void name_the_server(SSL* tls, const SourceConfig& source) {
  error_code not_an_address;
  asio::ip::make_address(source.host, not_an_address);
  const char* const host = source.host.c_str();
  if (not_an_address) SSL_set_tlsext_host_name(tls, host);
  if (source.tls == TlsMode::verify_identity && SSL_set1_host(tls, host) != 1) {
    throw SetupError{fmt::format("no certificate can be checked for the host {}", host), "correct source.url"};
  }
}

}  // namespace

Tls make_tls(const SourceConfig& source) {
  auto context = make_tls_context(source);  // The client takes its own reference.
  Tls tls{SSL_new(context.native_handle())};
  if (!tls) throw std::bad_alloc{};
  name_the_server(tls.get(), source);
  return tls;
}

void throw_if_untrusted(const SSL* tls, const SourceConfig& source) {
  const long verdict = SSL_get_verify_result(tls);
  if (!verifies(source) || verdict == X509_V_OK) return;
  const bool misnamed = verdict == X509_V_ERR_HOSTNAME_MISMATCH || verdict == X509_V_ERR_IP_ADDRESS_MISMATCH;
  throw SetupError{
      fmt::format("the TLS certificate of {} is refused: {}", source.address(), X509_verify_cert_error_string(verdict)),
      misnamed ? "use a name that the certificate holds in source.url, or set source.tls = \"verify_ca\""
               : "give the server a valid certificate, and set source.ca_file to the authority that signed it"};
}

}  // namespace tailrace::mysql
