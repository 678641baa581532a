// What Elasticsearch does and OpenSearch does not, staged by a proxy.
#include <fmt/core.h>

#include <atomic>
#include <regex>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/recorder.hpp"
#include "test/harness/tour.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

std::string root_of(const std::string& number, const std::string& build = "default", const std::string& uuid = "one") {
  return fmt::format(R"({{"cluster_uuid":"{}","version":{{"number":"{}","build_flavor":"{}"}}}})", uuid, number, build);
}

std::string rewritten(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

struct PosingSink {
  // Answers GET / with `root`, and records every request.
  void pose(const std::string& root, const HttpProxy::Handler& handler = {}) {
    proxy.on_any([this, root, handler](HttpRequest request) {
      request.headers.erase("authorization");
      auto reply = request.target == "/" ? HttpReply{200, root} : handler ? handler(request) : proxy.forward(request);
      recorder.add(request, reply.status);
      return reply;
    });
  }

  void pose_as_serverless() {
    pose(root_of("8.11.0", "serverless"), [this](const HttpRequest& request) {
      auto reply = proxy.forward(request);
      if (contains(reply.body, "provided_name")) reply.body = replace_all(reply.body, R"("uuid":)", R"("hidden":)");
      return reply;
    });
  }

  Settings settings(const std::string& rules = {}) const {
    return {.rules = rules, .sink_url = proxy.url(), .sink = "api_key = 'a2V5'"};
  }

  const Sandbox box;
  const TempFolder recordings;
  Recorder recorder{recordings.path()};
  HttpProxy proxy{box.search.url()};
};

// Removes the template when the test ends.
struct IndexTemplate {
  IndexTemplate(const Sandbox& sandbox, const std::string& members) : box(sandbox) {
    box.search.call("PUT", path, fmt::format(R"({{"index_patterns":["{}*"],{}}})", box.index(), members));
  }
  ~IndexTemplate() { box.search.try_call("DELETE", path); }

  const Sandbox& box;
  const std::string path = "/_index_template/" + box.database;
};

void configure_nodes(const Sandbox& box, const HttpProxy& first, const HttpProxy& second) {
  box.configure({.sink_url = "NODES"});
  const auto file = box.folder / "tailrace.toml";
  write_file(file, replace_all(read_file(file), "'NODES'", fmt::format("['{}', '{}']", first.url(), second.url())));
}

}  // namespace

TEST_CASE_METHOD(PosingSink, "requests to Elasticsearch follow its API, and need the documented role", "[mysql-8.4]") {
  pose(root_of("9.5.0"));
  take_tour(box, settings());
  CHECK(follow_the_api(recordings.path(), {"--whole-role"}));
  const auto on_serverless = follow_the_api(recordings.path(), {"--serverless"});
  CHECK(contains(on_serverless.detail, "Serverless has no indices.get_template"));
  CHECK(contains(on_serverless.detail, "Serverless has no setting mapping.nested_objects.limit"));
}

TEST_CASE("the check of the API finds wrong requests", "[mysql-8.4]") {
  const TempFolder folder;
  Recorder recorder(folder.path());
  recorder.add({"POST", "/a/_search/point_in_time"}, 200);
  recorder.add({"POST", "/a/_count?colour=red"}, 200);
  recorder.add({"POST", "/_bulk", R"({"delete":{"_id":"1","_type":"a"}})"}, 200);
  recorder.add({"PUT", "/a", R"({"mappings":{"properties":{"v":{"type":"knn_vector"}}}})"}, 200);
  recorder.add({"GET", "/_security/user"}, 200);
  const auto verdict = follow_the_api(folder.path());
  CHECK_FALSE(verdict);
  for (const char* complaint : {"no such endpoint", "no parameter colour", "no member _type", "unknown type knn_vector",
                                "Serverless has no security.get_user"}) {
    CHECK_THAT(verdict.detail, ContainsSubstring(complaint));
  }
}

TEST_CASE_METHOD(PosingSink, "Serverless is sent only what it takes", "[mysql-8.4]") {
  pose_as_serverless();
  take_tour(box, settings());
  CHECK(box.run({"check"}).mentions("index.mapping.nested_objects.limit = 20000"));
  for (const std::string key : {"routing = 'id'", "join = { field = 'kind', name = 'item' }"}) {
    box.configure(settings(box.rule("t", key)));
    CHECK(box.run({"check"}).refused("Serverless has no"));
    CHECK(box.catch_up().refused("Serverless has no"));
  }
  CHECK(follow_the_api(recordings.path(), {"--serverless"}));
}

TEST_CASE_METHOD(PosingSink, "an index with no UUID is filled again when another takes its name", "[mysql-8.4]") {
  pose_as_serverless();
  box.begin(kItems + add_items(20), settings());
  box.search.remove(box.index() + '*');
  REQUIRE(box.catch_up().ok());
  CHECK(box.in_sync());
  // The second of these cannot be told from the first by its name or its mapping.
  for (int round = 0; round < 2; ++round) {
    box.search.remove(box.index() + '*');
    box.search.call("PUT", '/' + box.index(), R"({"mappings":{"properties":{"id":{"type":"long"}}}})");
    REQUIRE(box.catch_up().ok());
    CHECK(box.in_sync());
  }
  CHECK_FALSE(box.catch_up().mentions("reconcile"));
}

TEST_CASE_METHOD(PosingSink, "an index that hides vectors and respells numbers is verified and repaired",
                 "[mysql-8.4]") {
  // OpenSearch gets two types that nothing else uses, in place of the two that it lacks.
  pose(root_of("9.2.0"), [&](HttpRequest request) {
    request.body = rewritten(request.body, R"(\{[^{}]*"dense_vector"[^{}]*\})", R"({"type":"half_float"})");
    request.body = rewritten(request.body, R"(\{[^{}]*"semantic_text"[^{}]*\})", R"({"type":"match_only_text"})");
    auto reply = proxy.forward(request);
    reply.body = replace_all(replace_all(reply.body, "half_float", "dense_vector"), "match_only_text", "semantic_text");
    if (!contains(request.target, "_mget")) return reply;
    reply.body = rewritten(reply.body, R"(,"v":\[[^\]]*\])", "");
    reply.body = replace_all(reply.body, "12345678901234567890.125", "1.2345678901234567E19");
    reply.body = replace_all(reply.body, R"("about":"Weirs")", R"("about":{"text":"Weirs","inference":{}})");
    return reply;
  });
  const std::string vector = "fields.v = { mapping = { type = 'dense_vector', dims = 2 } }\n";
  box.begin(
      R"(CREATE TABLE t (id INT PRIMARY KEY, about TEXT, big DECIMAL(30,3), v JSON);
               CREATE TABLE part (id INT PRIMARY KEY, t_id INT, v JSON);
               INSERT INTO t VALUES (1, 'Weirs', 12345678901234567890.125, '[0.1, 2]'), (2, 'Locks', 1, '[3, 4]');
               INSERT INTO part VALUES (1, 1, '[5, 6]'))",
      settings(box.rule("t", vector + "fields.about = { mapping = { type = 'semantic_text', inference_id = 'm' } }\n" +
                                 "[[rule.embed]]\nfield = 'parts'\ntable = 'part'\nmany = true\n" +
                                 "on = { id = 't_id' }\n" + vector)));
  const auto stored = [&] { return box.search.call("GET", '/' + box.index() + "/_source/1").dump(); };
  CHECK(box.run({"check"}).ok());
  const auto verified = box.run({"verify"});
  CHECK(verified.ok());
  CHECK(verified.mentions("in 2 the index hides or rounds a value"));
  CHECK(box.run({"reindex", box.index()}).ok());
  CHECK(follow_the_api(recordings.path()));

  box.sql("SET sql_log_bin = 0; UPDATE part SET v = '[7, 8]'");
  CHECK(box.run({"verify", "--repair"}).ok());
  CHECK(contains(stored(), "[7,8]"));
  box.sql("SET sql_log_bin = 0; UPDATE t SET big = 2 WHERE id = 2");
  CHECK(box.run({"verify"}).exited(3));
  box.sql(
      "SET sql_log_bin = 0; UPDATE t SET v = '[9, 9]'; SET sql_log_bin = 1; ALTER TABLE t MODIFY big DECIMAL(31,3) NOT "
      "NULL;"
      "SET binlog_format = 'STATEMENT'; UPDATE t SET id = id");
  REQUIRE(box.catch_up().ok());
  CHECK(contains(stored(), "[9,9]"));
}

TEST_CASE_METHOD(PosingSink, "a synthetic source is compared only by its ids", "[mysql-8.4]") {
  box.begin(kItems + add_items(3), settings());
  for (const std::string setting : {R"("mode":"logsdb")", R"("mapping":{"source":{"mode":"SYNTHETIC"}})"}) {
    pose(root_of("9.0.0"), [&, setting](const HttpRequest& request) {
      auto reply = proxy.forward(request);
      reply.body = replace_all(reply.body, R"("provided_name")", setting + R"(,"provided_name")");
      if (contains(request.target, "_mget")) reply.body = replace_all(reply.body, R"("note":")", R"("note":"rebuilt )");
      return reply;
    });
    const auto outcome = box.run({"verify"});
    CHECK(outcome.ok());
    CHECK(outcome.mentions("ids"));
  }
}

TEST_CASE_METHOD(PosingSink, "a point is a shape where GeoJSON is no point", "[mysql-8.4]") {
  pose(root_of("7.17.9"));
  box.begin("CREATE TABLE t (id INT PRIMARY KEY, place POINT SRID 4326)", settings());
  CHECK(contains(box.search.call("GET", '/' + box.index()).dump(), "geo_shape"));
  pose(root_of("8.2.0"));
  REQUIRE(box.run({"reindex", box.index()}).ok());
  CHECK(contains(box.search.call("GET", '/' + box.index()).dump(), "geo_point"));
}

TEST_CASE_METHOD(PosingSink, "a text that a model refuses is a dead letter", "[mysql-8.4]") {
  box.begin(kItems, settings());
  proxy.on_bulk([&](const HttpRequest& request) {
    return refuse_items(proxy, request, 400, "inference_exception",
                        [](auto& action) { return action.meta["_id"].text == "2"; });
  });
  box.sql(add_items(3));
  CHECK(box.catch_up().exited(3));
  CHECK(box.holds(box.expected("t", "id <> 2")));
  CHECK(box.run({"dead-letters", "list"}).mentions("inference_exception"));
}

TEST_CASE_METHOD(PosingSink, "check names each privilege that the role lacks", "[mysql-8.4]") {
  box.sql(kItems);
  const auto check_without = [&](const std::string& lacking) {
    pose(root_of("8.19.0"), [&, lacking](const HttpRequest& request) {
      if (!contains(request.target, "_has_privileges")) return proxy.forward(request);
      const Json asked = Json::parse(request.body)["index"].items.at(0);
      Json held{Json::Kind::object};
      for (const auto& name : asked["privileges"].items)
        held.set(name.text, {Json::Kind::boolean, name.text == lacking ? "false" : "true"});
      return HttpReply{200, fmt::format(R"({{"index":{{{}:{}}}}})", asked["names"].items.back().dump(), held.dump())};
    });
    return box.run({"check"});
  };
  box.configure(settings());
  CHECK(check_without("").ok());
  CHECK(check_without("write").refused(box.index() + ": write"));
  CHECK(check_without("manage").refused(box.index() + "-000001: manage"));
  box.search.call("PUT", '/' + box.index());
  CHECK(check_without("manage").ok());
}

TEST_CASE("a data stream is named, and so is a template that would make one", "[mysql-8.4]") {
  const Sandbox box;
  const IndexTemplate streams(box, R"("data_stream":{})");
  box.sql(kItems + add_items(1));
  box.configure();
  CHECK(box.run({"check"}).refused("allows only a data stream"));
  CHECK(box.catch_up().refused("data stream"));
  box.search.call("PUT", "/_data_stream/" + box.index());
  CHECK(box.run({"check"}).refused("is a data stream"));
  CHECK(box.catch_up().refused("is a data stream"));
  box.search.call("DELETE", "/_data_stream/" + box.index());
}

TEST_CASE_METHOD(PosingSink, "a node of another cluster is sent nothing, even if it comes up later", "[mysql-8.4]") {
  std::atomic<bool> is_up = true;
  std::atomic<int> other_requests = 0;
  HttpProxy stranger("");
  stranger.on_any([&](const HttpRequest& request) {
    if (!is_up) return HttpReply{};
    other_requests += request.target == "/" ? 0 : 1;
    return HttpReply{200, root_of("9.0.0", "default", "two")};
  });
  pose(root_of("9.0.0"));
  box.sql(kItems + add_items(20));
  configure_nodes(box, proxy, stranger);
  CHECK(box.run({"check"}).refused("different clusters"));
  CHECK(box.catch_up().refused("different clusters"));

  is_up = false;
  auto service = box.start();
  REQUIRE(box.converges(service));
  is_up = true;
  proxy.on_any([](const HttpRequest&) { return HttpReply{}; });
  box.sql("UPDATE t SET qty = qty + 1");
  const int asked = stranger.handled();
  REQUIRE(eventually([&] { return stranger.handled() > asked + 2; }));
  pose(root_of("9.0.0"));
  CHECK(box.converges(service));
  CHECK(other_requests == 0);

  // Both nodes now belong to a cluster that was set up anew.
  stranger.on_any([&](const HttpRequest& request) {
    return request.target == "/" ? HttpReply{200, root_of("9.0.0", "default", "new")} : proxy.forward(request);
  });
  pose(root_of("9.0.0", "default", "new"), [](const HttpRequest&) { return HttpReply{}; });
  box.sql("UPDATE t SET qty = qty + 1");
  CHECK(box.converges(service));
}

TEST_CASE("a fingerprint trusts what its authority has signed, and nothing else", "[mysql-8.4]") {
  const Sandbox box;
  const Authority authority;
  const Authority stranger;
  const auto printed =
      output_of({"openssl", "x509", "-noout", "-fingerprint", "-sha256", "-in", authority.certificate()});
  box.sql(kItems);
  const auto check = [&](const Identity& identity, const Authority& sent_along) {
    write_file(identity.certificate, read_file(identity.certificate) + read_file(sent_along.certificate()));
    const HttpProxy sink(box.search.url(), identity);
    box.configure(
        {.sink_url = sink.url(), .sink = "ca_fingerprint = '" + split(split(printed, '\n')[0], '=')[1] + "'"});
    return box.run({"check"});
  };
  CHECK(check(authority.issue("sink"), authority).ok());
  CHECK(check(stranger.issue("sink"), stranger).refused("certificate"));
  CHECK(check(stranger.issue("sink"), authority).refused("certificate"));
  CHECK(check(authority.issue("sink", "DNS:elsewhere.example"), authority).refused("certificate"));
}

TEST_CASE("http:// on a port with TLS gets a hint", "[mysql-8.4]") {
  const Sandbox box;
  const Authority authority;
  const HttpProxy sink(box.search.url(), authority.issue("sink"));
  box.sql(kItems);
  box.configure({.sink_url = replace_all(sink.url(), "https:", "http:")});
  CHECK(box.run({"check"}).refused("write https://"));
}

TEST_CASE("the sink's password_command runs again, and holds up no write while the old password works", "[mysql-8.4]") {
  const Sandbox box;
  std::atomic<bool> is_rotated = false;
  std::atomic<bool> hangs_up = false;
  HttpProxy sink(box.search.url());
  sink.on_any([&](HttpRequest request) {
    if (hangs_up) return HttpReply{};
    // These are ann:one and ann:two.
    if (request.headers["authorization"] != (is_rotated ? "Basic YW5uOnR3bw==" : "Basic YW5uOm9uZQ=="))
      return refusal(401, "security_exception");
    request.headers.erase("authorization");
    return sink.forward(request);
  });
  box.sql(kItems + add_items(5));
  box.configure({.sink_url = sink.url(), .sink = "user = 'ann'\npassword_command = ['sh', 'login.sh']"});
  write_file(box.folder / "login.sh", "echo one");
  auto service = box.start();
  REQUIRE(box.converges(service));

  write_file(box.folder / "login.sh", "echo two");
  is_rotated = true;
  box.sql("UPDATE t SET qty = qty + 1");
  REQUIRE(box.converges(service));
  CHECK_FALSE(contains(service.log(), "401"));

  write_file(box.folder / "login.sh", "echo $$ > hanging; exec sleep 600");
  hangs_up = true;
  box.sql("UPDATE t SET qty = qty + 1");
  REQUIRE(eventually([&] { return fs::exists(box.folder / "hanging"); }));
  hangs_up = false;
  CHECK(box.converges(service));
  CHECK(service.stop().ok());
  CHECK(kill(std::stoi(read_file(box.folder / "hanging")), 0) == -1);
}

}  // namespace tailrace::test
