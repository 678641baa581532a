#include "lib/sink/elastic/aws_credentials.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <boost/json/parse.hpp>
#include <cstdlib>
#include <map>
#include <sstream>

#include "lib/base/json.hpp"
#include "lib/base/percent.hpp"
#include "lib/base/secret_command.hpp"
#include "lib/base/wait.hpp"
#include "lib/config/section.hpp"
#include "lib/config/values.hpp"
#include "lib/sink/elastic/curl.hpp"

namespace tailrace::aws {
namespace {

using config::trimmed;
using Profile = std::map<std::string, std::string>;

constexpr long kLongestCallSeconds = 10;
constexpr size_t kLargestReplyBytes = 1 << 20;

std::string environment(const char* name, const std::string& fallback = {}) {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? fallback : value;
}

// The file is read each time, because its token is replaced while we run.
std::string token_in_file(const char* variable) {
  const auto text = config::about(variable, [&] { return config::read_text_file(environment(variable)); });
  return std::string{trimmed(text)};
}

bool fits_a_header(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

Credentials checked(Credentials credentials, const std::string& expiration, const std::string& origin) {
  if (credentials.name.empty() || credentials.secret.empty() ||
      !fits_a_header(credentials.name + credentials.session_token)) {
    throw SetupError{origin + " gives no valid AWS key", "see that it gives an access key id and a secret access key"};
  }
  if (!expiration.empty() &&
      !cctz::parse("%Y-%m-%dT%H:%M:%E*S%Ez", expiration, cctz::utc_time_zone(), &credentials.expires.emplace())) {
    throw SetupError{origin + " gives an Expiration that is no time", "have it written as 2030-01-31T12:00:00Z"};
  }
  return credentials;
}

Credentials from_json(const std::string& text, const char* token_pointer, const std::string& origin) {
  boost::json::error_code ignored;
  const auto reply = boost::json::parse(text, ignored);
  return checked({text_at(reply, "/AccessKeyId"), text_at(reply, "/SecretAccessKey"), text_at(reply, token_pointer)},
                 text_at(reply, "/Expiration"), origin);
}

std::string xml_element(const std::string& text, const char* name) {
  std::string content;
  RE2::PartialMatch(text, RE2{fmt::format(R"(<{0}>\s*([^<\s]*)\s*</{0}>)", name)}, &content);
  return content;
}

struct TokenCall {
  std::string origin;
  std::string url;
  std::string form;  // If set, it is posted.
  std::string authorization;
  bool is_local = false;
};

// Returns the body of a successful answer. Of any other, only the error's code is shown, since it may quote a token.
std::string ask_for_token(const TokenCall& call, const std::stop_token& stop) {
  const http::Curl curl = http::new_curl();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(curl.get(), option, value); };
  const curl_write_callback append = [](char* data, size_t /*size*/, size_t count, void* body) {
    return static_cast<std::string*>(body)->append(data, count).size() > kLargestReplyBytes ? 0 : count;
  };
  const curl_xferinfo_callback is_stopped = [](void* token, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
    return static_cast<const std::stop_token*>(token)->stop_requested() ? 1 : 0;
  };
  const http::CurlHeaders headers{curl_slist_append(nullptr, ("Authorization: " + call.authorization).c_str())};
  std::string body;
  set(CURLOPT_URL, call.url.c_str());
  set(CURLOPT_TIMEOUT, kLongestCallSeconds);
  set(CURLOPT_WRITEFUNCTION, append);
  set(CURLOPT_WRITEDATA, &body);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, is_stopped);
  set(CURLOPT_XFERINFODATA, &stop);
  if (!call.authorization.empty()) set(CURLOPT_HTTPHEADER, headers.get());
  if (!call.form.empty()) set(CURLOPT_POSTFIELDS, call.form.c_str());
  if (call.is_local) set(CURLOPT_NOPROXY, "*");
  const CURLcode code = curl_easy_perform(curl.get());
  throw_if_stopped(stop);
  if (code != CURLE_OK) throw Outage{fmt::format("{} gives no credentials: {}", call.origin, curl_easy_strerror(code))};
  long status = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 200) return body;
  throw Outage{std::string{trimmed(
      fmt::format("{} gives no credentials: HTTP {} {:.100}", call.origin, status, xml_element(body, "Code")))}};
}

Credentials from_web_identity(const std::string& region, const std::stop_token& stop) {
  const auto role = environment("AWS_ROLE_ARN");
  if (role.empty()) throw SetupError{"AWS_WEB_IDENTITY_TOKEN_FILE is set without a role", "set AWS_ROLE_ARN"};
  const auto usual_url = fmt::format("https://sts.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  const TokenCall call{
      .origin = "AWS STS",
      .url = environment("AWS_ENDPOINT_URL_STS", environment("AWS_ENDPOINT_URL", usual_url)),
      .form = fmt::format(
          "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn={}&RoleSessionName={}&WebIdentityToken={}",
          percent_encode(role), percent_encode(environment("AWS_ROLE_SESSION_NAME", "tailrace")),
          percent_encode(token_in_file("AWS_WEB_IDENTITY_TOKEN_FILE")))};
  const auto reply = ask_for_token(call, stop);
  return checked(
      {xml_element(reply, "AccessKeyId"), xml_element(reply, "SecretAccessKey"), xml_element(reply, "SessionToken")},
      xml_element(reply, "Expiration"), call.origin);
}

// Empty outside a container that has a role.
std::string container_url() {
  if (const auto path = environment("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty())
    return "http://169.254.170.2" + std::string{path.starts_with('/') ? "" : "/"} + path;
  // Without TLS, AWS allows only this machine and the agents of ECS and EKS.
  static const RE2 allowed{
      R"(https://.*|http://(localhost|127(\.\d+){3}|\[::1\]|169\.254\.170\.23?|\[fd00:ec2::23\])(:\d+)?(/.*)?)"};
  auto url = environment("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (url.empty() || RE2::FullMatch(url, allowed)) return url;
  throw SetupError{"AWS_CONTAINER_CREDENTIALS_FULL_URI would fetch credentials from another machine without TLS",
                   "start it with https://"};
}

Credentials from_container(const std::string& url, const std::stop_token& stop) {
  constexpr auto kTokenFile = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";
  const TokenCall call{.origin = "the container's endpoint for AWS credentials",
                       .url = url,
                       .authorization = environment(kTokenFile).empty()
                                            ? environment("AWS_CONTAINER_AUTHORIZATION_TOKEN")
                                            : token_in_file(kTokenFile),
                       .is_local = url.starts_with("http:")};
  if (!fits_a_header(call.authorization))
    throw SetupError{"the container's authorization token has a character that no token has", "give the token alone"};
  return from_json(ask_for_token(call, stop), "/Token", call.origin);
}

// Adds the keys of one section of an INI file, if the file is there.
void read_profile(const char* variable, const char* usual_name, const std::vector<std::string>& titles,
                  Profile& profile) {
  const auto file = environment(variable, environment("HOME") + "/.aws/" + usual_name);
  if (std::error_code ignored; !std::filesystem::is_regular_file(file, ignored)) return;
  static const RE2 title_form{R"(\s*\[\s*(.*?)\s*\].*)"};
  static const RE2 key_form{R"(\s*(\w+)\s*=\s*(.*?)\s*)"};
  std::istringstream lines{config::about("the AWS profile", [&] { return config::read_text_file(file); })};
  for (std::string line, title, key, value; std::getline(lines, line);) {
    if (RE2::FullMatch(line, title_form, &title) || std::ranges::count(titles, title) == 0) continue;
    if (RE2::FullMatch(line, key_form, &key, &value)) profile[key] = value;
  }
}

std::optional<Credentials> from_profile(const std::stop_token& stop) {
  const auto name = environment("AWS_PROFILE", "default");
  const auto origin = "the AWS profile " + name;
  Profile profile;
  read_profile("AWS_CONFIG_FILE", "config", {name, "profile " + name}, profile);
  read_profile("AWS_SHARED_CREDENTIALS_FILE", "credentials", {name}, profile);
  // Beside a role, the profile's key is only a means to assume it.
  const bool is_indirect = profile.contains("role_arn") || profile.contains("sso_account_id");
  if (!is_indirect && profile.contains("aws_access_key_id"))
    return checked({profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]}, "",
                   origin);
  if (!is_indirect && profile.contains("credential_process")) {
    const SecretCommand command{
        {"/bin/sh", "-c", profile["credential_process"]}, {}, "credential_process of " + origin};
    return from_json(command.run(stop), "/SessionToken", command.subject);
  }
  if (!is_indirect && name == "default") return std::nullopt;
  throw SetupError{origin + " has no key or credential_process of its own",
                   "name a profile with credential_process = aws configure export-credentials --profile " + name};
}

}  // namespace

Credentials find_credentials(const std::string& region, const std::stop_token& stop) {
  if (const auto key = environment("AWS_ACCESS_KEY_ID"); !key.empty())
    return checked({key, environment("AWS_SECRET_ACCESS_KEY"), environment("AWS_SESSION_TOKEN")}, "",
                   "the environment");
  if (!environment("AWS_WEB_IDENTITY_TOKEN_FILE").empty()) return from_web_identity(region, stop);
  if (auto credentials = from_profile(stop)) return std::move(*credentials);
  if (const auto url = container_url(); !url.empty()) return from_container(url, stop);
  throw SetupError{"sink.aws_region is set, but there are no AWS credentials",
                   "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give the container a role"};
}

}  // namespace tailrace::aws
