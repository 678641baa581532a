#include "lib/base/errors.hpp"
#include "lib/base/secret_command.hpp"
#include "lib/config/url.hpp"
#include "test/catch.hpp"

namespace tailrace {
namespace {

std::string output_of(const std::string& script) {
  return SecretCommand{{"sh", "-c", script}, "/", "the command"}.run({});
}

TEST_CASE("a Cloud ID gives the URL of its Elasticsearch") {
  using config::url_of_cloud_id;
  // cloud.example$es$kibana, cloud.example:9243$es and cloud.example:1$es:2$kibana:3
  CHECK(url_of_cloud_id("a:b:Y2xvdWQuZXhhbXBsZSRlcyRraWJhbmE=") == "https://es.cloud.example");
  CHECK(url_of_cloud_id("Y2xvdWQuZXhhbXBsZTo5MjQzJGVz") == "https://es.cloud.example:9243");
  CHECK(url_of_cloud_id("a:Y2xvdWQuZXhhbXBsZToxJGVzOjIka2liYW5hOjM") == "https://es.cloud.example:2");
  for (const char* wrong : {"", "a:", "a:!!!!", "a:Y2xvdWQuZXhhbXBsZQ=="})
    CHECK_THROWS_AS(url_of_cloud_id(wrong), SetupError);
}

TEST_CASE("a command's secret is its output, and its arguments stay text") {
  CHECK(output_of("printf ' a b \\r\\n'") == " a b ");
  CHECK(output_of("pwd") == "/");
  CHECK(SecretCommand{{"echo", "$HOME; *"}}.run({}) == "$HOME; *");
  // What it leaves running keeps the pipe open until we close it.
  CHECK(output_of("echo a; (while sleep 0.1; do echo; done) &") == "a");
}

TEST_CASE("a command that fails is named, and not quoted") {
  const auto [script, message] = GENERATE(table<std::string, std::string>({
      {"echo 7391; echo 7391 >&2; exit 3", "the command exited with status 3"},
      {"kill $$ # 7391", "was ended by signal 15"},
      {"echo", "printed nothing"},
      {"printf '7391\\0'", "printed a NUL byte"},
      {"yes 7391", "printed more than 64 KiB"},
  }));
  CHECK_THROWS_AS(output_of(script), Outage);
  CHECK_THROWS_WITH(output_of(script), ContainsSubstring(message) && !ContainsSubstring("7391"));
  CHECK_THROWS_AS(SecretCommand{{"cat token"}}.run({}), SetupError);

  const std::stop_source stop;
  stop.request_stop();
  CHECK_THROWS_AS((SecretCommand{{"sleep", "600"}}.run(stop.get_token())), Stopped);
}

}  // namespace
}  // namespace tailrace
