#include "lib/config/url.hpp"

#include <openssl/evp.h>
#include <re2/re2.h>

#include <charconv>

#include "lib/base/errors.hpp"
#include "lib/config/odbc_source.hpp"
#include "lib/config/values.hpp"
#include "protocol/schema.hpp"

namespace tailrace::config {
namespace {

// A % that starts no escape stands for itself, as in a password that was pasted in.
std::string percent_decoded(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    uint8_t byte = 0;
    const char* const at = text.data();
    const bool escape = text[0] == '%' && text.size() >= 3 && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    if (escape && byte == 0) throw SetupError{"holds %00", "write a percent sign as %25"};
    decoded += escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

}  // namespace

Address parse_address(std::string_view text) {
  static const RE2 form{R"((?:\[([0-9A-Fa-f:.]+(?:%\w+)?)\]|([\pL\pN_.-]+))(?::(\d{1,5}))?)"};
  std::string ipv6, name, port;
  if (!RE2::FullMatch(std::string{text}, form, &ipv6, &name, &port)) {
    throw SetupError{"has no valid host and port", "write them as db.example.com:1234, 10.0.0.1:1234 or [::1]:1234"};
  }
  Address address{.host = percent_decoded(ipv6) + name};
  if (port.empty()) return address;
  const int number = std::stoi(port);
  if (number < 1 || number > UINT16_MAX) throw SetupError{"has a port out of range", "give one from 1 to 65535"};
  address.port = number;
  return address;
}

// The credentials run to the last @, so a password needs no escapes for /, ?, # or @ itself.
Url parse_url(std::string_view text) {
  static const RE2 form{R"(([A-Za-z][A-Za-z0-9+]*)://(?:([^:]*)(?::(.*))?@)?([^/?#@]*)([^?#@]*)([?#][^@]*)?)"};
  std::string scheme, user, password, address, path, parameters;
  if (!RE2::FullMatch(std::string{trimmed(text)}, form, &scheme, &user, &password, &address, &path, &parameters)) {
    throw SetupError{"is no URL", "write it as mysql://user@host:3306/database or http://host:9200"};
  }
  if (!parameters.empty()) throw SetupError{"has parameters", "remove them, and use the config's keys, such as tls"};
  path.erase(path.find_last_not_of('/') + 1);
  return {.scheme = lower_case(scheme),
          .user = percent_decoded(user),
          .password = percent_decoded(password),
          .address = parse_address(address),
          .path = percent_decoded(trimmed(path, "/")),
          .location = lower_case(scheme) + "://" + address + path};
}

// The id is a label, a colon, and "domain[:port]$elasticsearch[:port]$kibana" in base64.
std::string url_of_cloud_id(std::string_view id) {
  std::string encoded{trimmed(id.substr(id.rfind(':') + 1))};
  encoded.resize((encoded.size() + 3) / 4 * 4, '=');
  std::string decoded(encoded.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()),
                      reinterpret_cast<const unsigned char*>(encoded.data()), static_cast<int>(encoded.size()));
  static const RE2 form{R"(([\w.-]+)(:\d+)?\$([\w-]+)(:\d+)?(?:\$.*)?)"};
  std::string domain, port, name, own_port;
  if (size < 0 || !RE2::FullMatch(decoded.c_str(), form, &domain, &port, &name, &own_port))
    throw SetupError{"is no Cloud ID", "copy all of it from the deployment's page, or set url instead"};
  return parse_url("https://" + name + "." + domain + (own_port.empty() ? port : own_port)).location;
}

std::string parse_fingerprint(std::string text) {
  std::erase_if(text, [](char c) { return c == ':' || c == ' '; });
  static const RE2 form{"[0-9A-Fa-f]{64}"};
  if (!RE2::FullMatch(text, form)) throw SetupError{"is no SHA-256 fingerprint", "give its 64 hex digits"};
  return lower_case(text);
}

bool is_url_in_place_of_file(std::string_view name, const std::filesystem::path& folder) {
  const auto has = [&](std::string_view part, size_t from = 0) { return name.find(part, from) != name.npos; };
  std::error_code ignored;
  return (has("://") || has("@", name.find(':')) || has("password=") || holds_connection_string(name)) &&
         !exists(folder / name, ignored);
}

}  // namespace tailrace::config
