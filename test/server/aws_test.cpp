// Amazon OpenSearch Service, as far as proxies and mocks on loopback can stand for it.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <atomic>
#include <mutex>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/tour.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

const std::string kRegion = "aws_region = 'eu-west-1'\n";
const std::string kSecretKey(kPassword);
const std::string kSessionToken = kSecretKey + "/token+=";
const Arguments kFixedKey{"AWS_ACCESS_KEY_ID=KEY0", "AWS_SECRET_ACCESS_KEY=" + kSecretKey,
                          "AWS_SESSION_TOKEN=" + kSessionToken};

// Nothing is inherited, so that no real key is found and no real service is asked.
Launch only_with(const Sandbox& box, const Arguments& variables) {
  Arguments prefix{"env", "-i", "HOME=" + box.folder.path().string()};
  for (const char* name : {"PATH", "ASAN_OPTIONS", "TSAN_OPTIONS"}) prefix.push_back(name + ('=' + environment(name)));
  return {.prefix = prefix + variables};
}

HttpReply forward_unsigned(const HttpProxy& proxy, HttpRequest request) {
  request.headers.erase("authorization");
  return proxy.forward(request);
}

std::string time_after(std::chrono::seconds span) {
  const auto time = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now() + span);
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}Z", fmt::gmtime(time));
}

std::string key_as_json(int number, const char* token_name, std::chrono::seconds life) {
  return fmt::format(R"({{"Version":1,"AccessKeyId":"KEY{}","SecretAccessKey":"{}","{}":"{}","Expiration":"{}"}})",
                     number, kSecretKey, token_name, kSessionToken, time_after(life));
}

// A domain that takes only the newest key.
struct Domain {
  Domain() {
    sink.on_any([this](HttpRequest request) {
      if (contains(request.headers["authorization"], fmt::format("Credential=KEY{}/", key.load())) &&
          request.headers["x-amz-security-token"] == kSessionToken) {
        return forward_unsigned(sink, request);
      }
      return HttpReply{403, refusal_text};
    });
    box.sql(kItems + add_items(5));
    box.configure({.sink_url = sink.url(), .sink = kRegion});
  }

  void outlasts_a_new_key(const Arguments& variables, const std::function<void()>& replace_key) {
    auto service = box.start({"sync"}, only_with(box, variables));
    REQUIRE(box.converges(service));
    replace_key();
    box.sql("UPDATE t SET qty = qty + 1");
    CHECK(box.converges(service));
    const auto outcome = service.stop();
    CHECK(outcome.ok());
    CHECK_FALSE(outcome.mentions(kSecretKey));
  }

  const Sandbox box;
  std::atomic<int> key = 1;
  // This one does not say that the key is stale, so only its time of expiry can lead to a new one.
  std::string refusal_text = R"({"Message":"Forbidden"})";
  HttpProxy sink{box.search.url()};
};

}  // namespace

TEST_CASE("every kind of request is signed as botocore signs it", "[mysql-8.4]") {
  const Sandbox box;
  std::mutex mutex;
  std::string requests;
  HttpProxy sink(box.search.url());
  sink.on_any([&](HttpRequest request) {
    Json headers{Json::Kind::object};
    for (const auto& [name, value] : request.headers) headers.set(name, {Json::Kind::string, value});
    const std::vector<unsigned char> body(request.body.begin(), request.body.end());
    const auto line = fmt::format(R"({{"method":"{}","target":"{}","headers":{},"body":"{:02x}"}})", request.method,
                                  request.target, headers.dump(), fmt::join(body, ""));
    request.target.erase(0, std::string_view("/behind/a%20path").size());
    auto reply = forward_unsigned(sink, request);
    const std::scoped_lock lock(mutex);
    requests += line + '\n';
    return reply;
  });
  take_tour(box, {.sink_url = sink.url() + "/behind/a%20path", .sink = kRegion + "gzip = true"},
            only_with(box, kFixedKey));
  const std::scoped_lock lock(mutex);
  const Arguments checker{kPython, TAILRACE_SOURCE_DIR "/test/checkers/signatures.py"};
  CHECK(run(checker + Arguments{"eu-west-1", "es", "KEY0", kSecretKey, kSessionToken}, {.input = requests}).ok());
}

TEST_CASE_METHOD(Domain, "a web identity is exchanged again before its key expires", "[mysql-8.4]") {
  HttpProxy sts("");
  sts.on_any([&](const HttpRequest& request) {
    const int number = key;
    if (request.body != fmt::format("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=arn%3Arole%2Fa&"
                                    "RoleSessionName=tailrace&WebIdentityToken=jwt{}",
                                    number)) {
      return HttpReply{400, "<Error><Code>InvalidIdentityToken</Code><Message>" + kSecretKey + "</Message></Error>"};
    }
    return HttpReply{200, fmt::format("<Credentials>\n<SessionToken>\n{}\n</SessionToken><SecretAccessKey>{}"
                                      "</SecretAccessKey><Expiration>{}</Expiration><AccessKeyId>KEY{}</AccessKeyId>"
                                      "</Credentials>",
                                      kSessionToken, kSecretKey, time_after(2s), number)};
  });
  const Arguments variables{"AWS_ENDPOINT_URL_STS=" + sts.url(), "AWS_ROLE_ARN=arn:role/a",
                            "AWS_WEB_IDENTITY_TOKEN_FILE=jwt"};
  write_file(box.folder / "jwt", "stale");
  CHECK(box.run({"check"}, only_with(box, variables)).refused("HTTP 400 InvalidIdentityToken"));
  write_file(box.folder / "jwt", "jwt1\n");
  outlasts_a_new_key(variables, [&] { write_file(box.folder / "jwt", fmt::format("jwt{}", ++key)); });
}

TEST_CASE_METHOD(Domain, "a container's key is fetched again after its endpoint has failed", "[mysql-8.4]") {
  std::atomic<int> failures = 0;
  HttpProxy agent("");
  agent.on_any([&](HttpRequest request) {
    if (request.target != "/key" || request.headers["authorization"] != "pod") return HttpReply{401, ""};
    return failures-- > 0 ? HttpReply{500, ""} : HttpReply{200, key_as_json(key, "Token", 2s)};
  });
  write_file(box.folder / "pod", "pod\n");
  outlasts_a_new_key(
      {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + agent.url() + "/key", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=pod"},
      [&] {
        failures = 1;
        ++key;
      });
}

TEST_CASE_METHOD(Domain, "a credential_process runs again when its key is refused", "[mysql-8.4]") {
  refusal_text = R"({"message":"The security token included in the request is expired"})";
  fs::create_directory(box.folder / ".aws");
  write_file(box.folder / ".aws/config",
             "[default]\ncredential_process = false\n[profile sync]\r\ncredential_process = cat 'my key'\r\n"
             "[profile indirect]\nrole_arn = a\naws_access_key_id = b\n");
  write_file(
      box.folder / ".aws/credentials",
      fmt::format("[fixed]\naws_access_key_id=KEY1\naws_secret_access_key=s\naws_session_token={}", kSessionToken));
  CHECK(box.run({"check"}, only_with(box, {})).refused("credential_process of the AWS profile default exited"));
  CHECK(box.run({"check"}, only_with(box, {"AWS_PROFILE=indirect"})).refused("export-credentials"));
  CHECK(box.run({"check"}, only_with(box, {"AWS_PROFILE=fixed"})).ok());
  write_file(box.folder / "my key", key_as_json(key, "SessionToken", 1h));
  outlasts_a_new_key({"AWS_PROFILE=sync"},
                     [&] { write_file(box.folder / "my key", key_as_json(++key, "SessionToken", 1h)); });
}

TEST_CASE_METHOD(Domain, "Amazon's reasons are shown without the request that they quote", "[mysql-8.4]") {
  CHECK(box.run({"sync"}, only_with(box, {})).refused("no AWS credentials"));
  const auto answer = [&](const std::string& body) {
    sink.on_any([body](const HttpRequest&) { return HttpReply{403, body}; });
  };
  answer(R"({"message":"The request signature we calculated does not match.\n\nx-amz-security-token:)" + kSessionToken +
         "\"}");
  CHECK(box.run({"sync"}, only_with(box, kFixedKey)).refused("signature we calculated"));
  answer(R"({"Message":"User: ann is not authorized to perform: es:ESHttpGet"})");
  CHECK(box.run({"check"}, only_with(box, kFixedKey)).refused("ann is not authorized"));
}

TEST_CASE("OpenSearch in compatibility mode is not taken for Elasticsearch", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy sink(box.search.url());
  sink.on_any([&](const HttpRequest& request) {
    if (request.target != "/") return sink.forward(request);
    return HttpReply{200, R"({"version":{"number":"7.10.2"},"tagline":"The OpenSearch Project"})"};
  });
  box.begin("CREATE TABLE t (id INT PRIMARY KEY, place POINT SRID 4326)", {.sink_url = sink.url()});
  CHECK(contains(box.search.call("GET", '/' + box.index()).dump(), "geo_point"));
  CHECK(box.run({"check"}).mentions("OpenSearch in compatibility mode"));
}

TEST_CASE("a serverless collection is swept and reindexed with no scroll and no refresh", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy sink(box.search.url());
  sink.on_any([&](HttpRequest request) {
    const auto asks_for = [&](const char* part) { return contains(request.target, part); };
    if (request.target == "/" || asks_for("scroll") || asks_for("_refresh") || asks_for("_cluster") ||
        asks_for("_simulate") || asks_for("/_template") || !contains(request.headers["authorization"], "/aoss/")) {
      return HttpReply{404, ""};
    }
    if (contains(request.body, R"("-1")") || (request.method == "PUT" && asks_for("_settings")))
      return refusal(400, "illegal_argument_exception");
    // A busy server may refresh late, which is not what this test is about.
    if (asks_for("_search") || asks_for("_count")) box.search.call("POST", '/' + box.index() + "*/_refresh");
    return forward_unsigned(sink, request);
  });
  write_file(box.folder / "t.json", R"({"settings":{"refresh_interval":"200ms"}})");
  box.sql(kItems + add_items(4500));
  box.configure(
      {.rules = box.rule("t", "mapping = 't.json'"), .sink_url = sink.url(), .sink = kRegion + "aws_service = 'aoss'"});
  const auto run = [&](const Arguments& arguments) { return box.run(arguments, only_with(box, kFixedKey)); };
  CHECK(run({"check"}).mentions("cannot be told to refresh"));
  REQUIRE(run({"sync", "--until", "end"}).ok());
  box.sql("TRUNCATE t;" + add_items(10));
  REQUIRE(run({"sync", "--until", "end"}).ok());
  CHECK(box.in_sync());
  CHECK(run({"reindex", box.index()}).ok());
  CHECK(box.in_sync());
}

}  // namespace tailrace::test
