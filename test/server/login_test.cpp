// Every way of logging in to the source.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/certificates.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

Outcome log_in(const Sandbox& box, const std::string& source_lines) {
  box.configure({.source = source_lines});
  return box.catch_up({"--dry-run", "--from", "now"});
}

Arguments serving(const Identity& identity, const Authority& authority) {
  return {"--ssl-cert=" + identity.certificate, "--ssl-key=" + identity.key, "--ssl-ca=" + authority.certificate()};
}

std::string tls_lines(const std::string& mode, const Authority& authority) {
  return fmt::format("tls = '{}'\nca_file = '{}'\n", mode, authority.certificate());
}

std::vector<std::string> login_plugins(const std::string& kind) {
  if (kind == "mariadb") return {"mysql_native_password", "ed25519"};
  // This build has yaSSL, and so neither TLS 1.2 nor the RSA keys that sha256_password needs without it.
  if (kind == "mysql-5.7") return {"mysql_native_password"};
  if (kind == "mysql-9.6") return {"caching_sha2_password", "sha256_password"};
  return {"mysql_native_password", "caching_sha2_password", "sha256_password"};
}

}  // namespace

TEST_CASE("each login plugin works with and without TLS", "[mysql][mariadb][slow]") {
  const Authority authority;
  const Sandbox box(
      own_mysql(serving(authority.issue("server"), authority) + Arguments{"--loose-mysql-native-password=ON"}));
  box.sql(kItems + "/*M! INSTALL SONAME 'auth_ed25519' */");
  for (const auto& plugin : login_plugins(box.source->kind())) {
    const auto password =
        fmt::format(fmt::runtime(box.mysql().is_mariadb() ? "USING PASSWORD('{}')" : "BY '{}'"), kPassword);
    box.sql(fmt::format("ALTER USER {} IDENTIFIED WITH {} {}", box.database, plugin, password));
    for (const auto* tls : {"tls = 'disabled'", "tls = 'preferred'"}) {
      CAPTURE(plugin, tls);
      // The first login after this finds the server's cache empty, and the second finds it filled.
      box.sql("FLUSH PRIVILEGES");
      CHECK(log_in(box, tls).ok());
      CHECK(log_in(box, tls).ok());
    }
  }
}

TEST_CASE("the five TLS modes accept and refuse what they should", "[mysql-8-up][mariadb][slow]") {
  const Authority authority;
  const Authority stranger;
  const auto identity = authority.issue("server");
  const Sandbox box(own_mysql(serving(identity, authority)));
  box.sql(kItems + "ALTER USER " + box.database + " REQUIRE SSL");

  CHECK(log_in(box, "tls = 'disabled'").refused(box.database));
  CHECK(log_in(box, "tls = 'preferred'").ok());
  CHECK(log_in(box, "tls = 'required'").ok());
  for (const auto* mode : {"verify_ca", "verify_identity"}) {
    CHECK(log_in(box, tls_lines(mode, authority)).ok());
    CHECK(log_in(box, tls_lines(mode, stranger)).refused("certificate"));
  }

  box.sql("ALTER USER " + box.database + " REQUIRE X509");
  const auto presenting = [&](const Identity& client) {
    return log_in(box,
                  fmt::format("tls = 'required'\ncert_file = '{}'\nkey_file = '{}'", client.certificate, client.key));
  };
  CHECK(log_in(box, "tls = 'required'").refused(box.database));
  CHECK(presenting(authority.issue("client")).ok());

  // Issuing again replaces the files that the server reads.
  authority.issue("server", "DNS:elsewhere.example");
  box.sql("ALTER USER " + box.database + " REQUIRE SSL; /*M! FLUSH SSL */ /*!80016 ALTER INSTANCE RELOAD TLS */");
  CHECK(log_in(box, tls_lines("verify_ca", authority)).ok());
  CHECK(log_in(box, tls_lines("verify_identity", authority)).refused("certificate"));
}

TEST_CASE("required TLS does not fall back to plain text", "[mariadb]") {
  const Sandbox box;
  box.sql(kItems);
  CHECK(log_in(box, "tls = 'preferred'").ok());
  CHECK(log_in(box, "tls = 'required'").refused("TLS"));
}

TEST_CASE("the password comes from a file or the environment", "[mysql-8.4]") {
  const Sandbox box;
  box.sql(kItems);
  write_file(box.folder / "secret", std::string(kPassword) + "\r\n");
  for (const auto* line : {"password_file = 'secret'", "password = '${SECRET}'"}) {
    box.configure({.source_url = replace_all(box.source_url(), ':' + std::string(kPassword), ""), .source = line});
    CHECK(box.run({"sync", "--until", "end"}, {.prefix = {"env", "SECRET=" + std::string(kPassword)}}).ok());
  }
}

TEST_CASE("a password_command runs for each new connection", "[mysql-8.4][postgresql]") {
  const Sandbox box;
  box.sql(kItems + add_items(3));
  TcpProxy link(box.source->port());
  const auto print = [&](std::string_view password) {
    write_file(box.folder / "login.sh", fmt::format("echo >> runs; echo {}", password));
  };
  const bool is_mysql = box.source->scheme() == "mysql";
  box.configure({.source_url = replace_all(box.source_url(link.port()), ':' + std::string(kPassword), ""),
                 .source = "password_command = ['sh', 'login.sh']"});
  write_file(box.folder / "login.sh", fmt::format("echo {0}; echo {0} >&2; exit 4", kPassword));
  CHECK(box.run({"check"}).refused("source.password_command exited with status 4"));
  print(kPassword);
  if (!is_mysql) REQUIRE(box.run({"triggers", "install"}).ok());
  auto service = box.start();
  REQUIRE(box.converges(service));

  const auto runs = read_file(box.folder / "runs");
  print("second");
  box.sql("ALTER USER " + box.database + (is_mysql ? " IDENTIFIED BY" : " PASSWORD") + " 'second'");
  link.cut();
  box.sql("UPDATE t SET qty = qty + 1");
  CHECK(box.converges(service));
  CHECK(read_file(box.folder / "runs") != runs);
}

TEST_CASE("a token is sent in the clear only to a server that TLS has verified", "[mysql-8.4]") {
  const Sandbox box;
  const Authority authority;
  const auto identity = authority.issue("server");
  const Process server(
      {kPython, TAILRACE_SOURCE_DIR "/test/harness/token_login.py", identity.certificate, identity.key});
  REQUIRE(server.logs("is the port"));
  const std::string token(1500, 'k');
  const auto check = [&](const std::string& lines) {
    box.configure({.source_url = fmt::format("mysql://ann@127.0.0.1:{}/shop", std::stoi(server.log())),
                   .source = fmt::format("password_command = ['echo', '{}']\n{}", token, lines)});
    return box.run({"check"}, {.prefix = {"env", "SSL_CERT_FILE=" + authority.certificate()}});
  };
  for (const char* lines : {"tls = 'preferred'", "tls = 'required'", "tls = 'verify_ca'"})
    CHECK(check(lines).refused("verify_identity"));
  CHECK_FALSE(contains(server.log(), token));
  for (const char* mode : {"verify_ca", "verify_identity"})
    CHECK(check(tls_lines(mode, authority)).refused("the token was received"));
  CHECK(server.logs("password b'" + token + "\\x00'"));
}

}  // namespace tailrace::test
