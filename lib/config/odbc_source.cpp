#include "lib/config/odbc_source.hpp"

#include <re2/re2.h>

#include "lib/config/section.hpp"
#include "lib/config/values.hpp"

namespace tailrace::config {
namespace {

constexpr std::string_view kOdbcScheme = "odbc:";

struct Attribute {
  std::string name;  // In lower case.
  std::string value;
  std::string written;
};

std::vector<Attribute> attributes_in(std::string_view connection) {
  static const RE2 form{R"([\s;]*(([^=;{}]+?)\s*=\s*(?:\{((?:[^}]|\}\})*)\}|([^{;\s][^;]*?)?))\s*(?:;[\s;]*|$))",
                        RE2::Latin1};
  std::vector<Attribute> attributes;
  for (re2::StringPiece rest{connection.data(), connection.size()}; !rest.empty();) {
    std::string written, name, braced, plain;
    if (!RE2::Consume(&rest, form, &written, &name, &braced, &plain)) {
      throw SetupError{"is no ODBC connection string",
                       "write it as odbc:Driver=NAME;Server=HOST, and a value with a semicolon in {braces}"};
    }
    RE2::GlobalReplace(&braced, "}}", "}");
    attributes.push_back({lower_case(name), braced + plain, written});
  }
  return attributes;
}

// Only attributes that are known to name a server are shown. Oracle's address may begin with user/password@.
std::string shown_part(const Attribute& attribute) {
  static const RE2 shown{"dsn|filedsn|driver|server|servername|host|hostname|address|port|database|db|dbq|servicename"};
  if (!RE2::FullMatch(attribute.name, shown)) return {};
  const std::string name = attribute.written.substr(0, attribute.name.size());
  return ";" + name + "=" + attribute.value.substr(attribute.value.rfind('@') + 1);
}

}  // namespace

bool is_odbc_url(std::string_view url) {
  return equal_ignoring_case(trimmed(url).substr(0, kOdbcScheme.size()), kOdbcScheme);
}

bool holds_connection_string(std::string_view text) {
  static const RE2 sign{R"((?i)\bodbc:[\w ]+=|;\s*(pwd|password)\s*=|\bPWD=)", RE2::Latin1};
  return RE2::PartialMatch({text.data(), text.size()}, sign);
}

SourceConfig parse_odbc_url(std::string_view url) {
  SourceConfig source{
      .vendor = SourceConfig::Vendor::odbc, .mode = SourceConfig::Mode::poll, .database = kDefaultSchema};
  bool has_driver = false;
  for (const Attribute& attribute : attributes_in(trimmed(url).substr(kOdbcScheme.size()))) {
    const std::string& name = attribute.name;
    has_driver |= (name == "driver" || name == "dsn" || name == "filedsn") && !attribute.value.empty();
    if (name == "uid") {
      source.user = attribute.value;
    } else if (name == "pwd" || name == "password") {
      source.password = attribute.value;
    } else {
      source.connection += (source.connection.empty() ? "" : ";") + attribute.written;
      source.host += shown_part(attribute);
    }
  }
  if (!has_driver) throw SetupError{"names no ODBC driver", "start it with odbc:Driver=NAME or odbc:DSN=NAME"};
  source.host.replace(0, 1, kOdbcScheme);
  return source;
}

void read_odbc_keys(const Section& section, bool is_overridden, SourceConfig& source) {
  source.dialect = section.choice<std::string>("dialect", "",
                                               {{"oracle", "oracle"},
                                                {"sqlserver", "sqlserver"},
                                                {"db2", "db2"},
                                                {"postgresql", "postgresql"},
                                                {"mysql", "mysql"},
                                                {"sqlite", "sqlite"},
                                                {"standard", "standard"}});
  if (source.vendor != SourceConfig::Vendor::odbc) {
    if (section.has("dialect") && !is_overridden) section.fail("dialect", "is only for an odbc: URL", "remove it");
    return;
  }
  for (const char* key : {"tls", "ca_file", "cert_file", "key_file"}) {
    if (section.has(key)) section.fail(key, "does not reach an ODBC driver", "put the driver's own setting in the URL");
  }
}

Url url_of_odbc(const SourceConfig& source) {
  return {.user = source.user, .password = source.password, .location = std::string{kOdbcScheme} + source.connection};
}

std::string attribute_of(std::string_view connection, std::string_view name) {
  const auto attributes = attributes_in(connection);
  const auto found = std::ranges::find(attributes, name, &Attribute::name);
  return found == attributes.end() ? "" : found->value;
}

// Some drivers take braces as part of the value, so they are written only where needed. Outside them, PostgreSQL's
// driver decodes + and %.
std::string as_attribute(std::string_view name, std::string_view value) {
  std::string text{value};
  if (value.find_first_of(";{}=+% \t\r\n") != value.npos) {
    RE2::GlobalReplace(&text, "}", "}}");
    text = "{" + text + "}";
  }
  return ";" + std::string{name} + "=" + text;
}

std::vector<std::string> secrets_in(std::string_view connection) {
  static const RE2 secret{"pwd|pass|secret|token|key$"};
  // A value may hold a login of its own, as in pqopt={password=x} or DBQ=user/password@host.
  static const RE2 inner{R"((?i)(?:password|pwd)\s*=\s*'?([^\s';]+)|[/:]([^/:]+)@)", RE2::Latin1};
  std::vector<std::string> secrets;
  for (const auto& [name, value, written] : attributes_in(connection)) {
    if (RE2::PartialMatch(name, secret)) secrets.insert(secrets.end(), {written.substr(written.find('=') + 1), value});
    if (std::string set, in_address; RE2::PartialMatch(value, inner, &set, &in_address))
      secrets.push_back(set + in_address);
  }
  std::erase(secrets, "");
  return secrets;
}

}  // namespace tailrace::config
