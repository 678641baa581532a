#include "lib/sink/elastic/aws_signature.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <re2/re2.h>

#include <map>
#include <set>
#include <sstream>

#include "lib/base/digest.hpp"
#include "lib/base/percent.hpp"

namespace tailrace::aws {
namespace {

using Bytes = std::vector<unsigned char>;

Bytes hmac(const Bytes& key, std::string_view text) {
  Bytes digest(SHA256_DIGEST_LENGTH);
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(text.data()),
       text.size(), digest.data(), nullptr);
  return digest;
}

// The path is escaped already, and AWS escapes it once more.
std::string canonical_path(const std::string& path) {
  auto escaped = percent_encode(path);
  RE2::GlobalReplace(&escaped, "%2F", "/");
  return escaped;
}

std::string canonical_query(const std::string& query) {
  std::multiset<std::pair<std::string, std::string>> parameters;
  std::istringstream parts{query};
  for (std::string part; std::getline(parts, part, '&');) {
    const auto name = part.substr(0, part.find('='));
    const auto value = part.substr(std::min(part.size(), name.size() + 1));
    parameters.emplace(percent_encode(percent_decode(name)), percent_encode(percent_decode(value)));
  }
  std::string text;
  for (const auto& [name, value] : parameters) text += fmt::format("{}{}={}", text.empty() ? "" : "&", name, value);
  return text;
}

}  // namespace

std::vector<std::string> sign(const SinkConfig& sink, const Credentials& credentials, std::string_view method,
                              const std::string& url, std::string_view body) {
  static const RE2 form{R"((\w+)://([^/]*)([^?]*)\??(.*))"};
  std::string scheme, host, path, query;
  RE2::FullMatch(url, form, &scheme, &host, &path, &query);
  if (host.ends_with(scheme == "https" ? ":443" : ":80")) host.erase(host.rfind(':'));

  const auto time = cctz::format("%Y%m%dT%H%M%SZ", std::chrono::system_clock::now(), cctz::utc_time_zone());
  const auto body_digest = sha256_hex(body);
  std::map<std::string, std::string> headers{
      {"host", host}, {"x-amz-content-sha256", body_digest}, {"x-amz-date", time}};
  if (!credentials.session_token.empty()) headers["x-amz-security-token"] = credentials.session_token;
  std::vector<std::string> lines;
  std::string canonical_headers;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines.push_back(fmt::format("{}: {}", name, value));
    canonical_headers += fmt::format("{}:{}\n", name, value);
    names += fmt::format("{}{}", names.empty() ? "" : ";", name);
  }
  const auto request = fmt::format("{}\n{}\n{}\n{}\n{}\n{}", method, canonical_path(path), canonical_query(query),
                                   canonical_headers, names, body_digest);

  const std::vector<std::string> scope_parts{time.substr(0, 8), sink.aws_region, sink.aws_service, "aws4_request"};
  const auto scope = fmt::to_string(fmt::join(scope_parts, "/"));
  const std::string secret = "AWS4" + credentials.secret;
  Bytes key{secret.begin(), secret.end()};
  for (const std::string& part : scope_parts) key = hmac(key, part);
  const auto signature = hmac(key, fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", time, scope, sha256_hex(request)));
  lines.push_back(fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={:02x}",
                              credentials.name, scope, names, fmt::join(signature, "")));
  return lines;
}

}  // namespace tailrace::aws
