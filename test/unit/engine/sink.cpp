#include <fmt/core.h>

#include <boost/json/parse.hpp>

#include "lib/sink/file/file_sink.hpp"
#include "lib/sink/ownership.hpp"
#include "protocol/bulk_reply.hpp"
#include "protocol/decode_error.hpp"
#include "protocol/search_reply.hpp"
#include "test/catch.hpp"
#include "test/harness/files.hpp"

namespace tailrace::test {
namespace {

bulk::Item item_of(const std::string& verb, const std::string& members) {
  auto body = fmt::format(R"({{"took":3,"errors":true,"items":[{{"{}":{{{}}}}}]}})", verb, members);
  return bulk::read_reply(200, body, 1, bulk::Detail::items).items.at(0);
}

bulk::Item failed_item(int status, const std::string& type, const std::string& reason, const char* verb = "index") {
  return item_of(verb, fmt::format(R"("status":{},"error":{{"type":"{}","reason":"{}"}})", status, type, reason));
}

TEST_CASE("only a fault of the document itself is a refusal") {
  const auto [status, type, reason, verdict] = GENERATE(table<int, std::string, std::string, bulk::Verdict>({
      {400, "mapper_parsing_exception", "failed to parse field [n] of type [long]", bulk::Verdict::refused},
      {400, "document_parsing_exception", "[1:6] failed to parse field [n]", bulk::Verdict::refused},
      {400, "strict_dynamic_mapping_exception", "mapping set to strict", bulk::Verdict::refused},
      {400, "illegal_argument_exception", "Limit of total fields [1000] has been exceeded", bulk::Verdict::refused},
      {500, "fail_processor_exception", "no price", bulk::Verdict::refused},
      {400, "illegal_argument_exception", "no write index is defined for alias [films]", bulk::Verdict::blocked},
      {400, "illegal_argument_exception", "pipeline with id [enrich] does not exist", bulk::Verdict::blocked},
      {400, "status_exception", "Invalid format for field [about], expected [String]", bulk::Verdict::refused},
      {400, "inference_exception", "Exception when running inference id [e5] on field [about]", bulk::Verdict::refused},
      {503, "inference_exception", "Exception when running inference id [e5] on field [about]", bulk::Verdict::blocked},
      {404, "resource_not_found_exception", "Inference id [e5] not found for field [about]", bulk::Verdict::blocked},
      {409, "status_exception", "Trained model deployment is not started", bulk::Verdict::blocked},
      {400, "index_closed_exception", "closed", bulk::Verdict::blocked},
      {400, "an_exception_of_tomorrow", "", bulk::Verdict::blocked},
      {403, "cluster_block_exception", "blocked by: [FORBIDDEN/8/index write (api)];", bulk::Verdict::blocked},
      {429, "es_rejected_execution_exception", "rejected execution", bulk::Verdict::retry},
      {429, "cluster_block_exception", "disk usage exceeded flood-stage watermark", bulk::Verdict::blocked},
      {503, "unavailable_shards_exception", "primary shard is not active", bulk::Verdict::blocked},
      {404, "index_not_found_exception", "no such index [films]", bulk::Verdict::blocked},
  }));
  CAPTURE(type, reason);
  CHECK(failed_item(status, type, reason).verdict == verdict);
}

TEST_CASE("bulk items are read in every shape that a sink may give them") {
  CHECK(item_of("index", R"("_id":null,"failure_store":"not_enabled","status":201)").verdict == bulk::Verdict::done);
  CHECK(item_of("update", R"("result":"noop","status":200,"error":null)").verdict == bulk::Verdict::done);
  CHECK(item_of("delete", R"("result":"not_found","status":404)").verdict == bulk::Verdict::done);
  CHECK(item_of("index", R"("status":404)").verdict == bulk::Verdict::blocked);
  CHECK(item_of("index", R"("result":"created")").verdict == bulk::Verdict::retry);
  CHECK(failed_item(404, "index_not_found_exception", "", "delete").verdict == bulk::Verdict::blocked);
  CHECK(item_of("index", R"("status":400,"error":{"type":"parse_exception","reason":null,
                            "caused_by":{"type":"b","reason":"why"}})")
            .reason == "parse_exception: ; b: why");

  const std::string inference = R"("status":500,"error":{"type":"exception","reason":"Exception when running inference",
                                   "caused_by":{"type":"status_exception","reason":"Received status )";
  CHECK(item_of("index", inference + R"([400]"}})").verdict == bulk::Verdict::refused);
  CHECK(item_of("index", inference + R"([429]"}})").verdict == bulk::Verdict::blocked);

  // The id is the user's text, and comes first.
  const std::string conflict = "[current version [1]]: version conflict, current version [9000000000] is higher";
  CHECK(failed_item(409, "version_conflict_engine_exception", conflict).stored_version == 9'000'000'000);
  CHECK(failed_item(409, "version_conflict_engine_exception", conflict, "update").verdict == bulk::Verdict::retry);

  const auto reason = failed_item(400, "parse_exception", replace_all(std::string(500, 'e'), "e", "é")).reason;
  CHECK((reason.size() < 410 && reason.ends_with("é...")));
}

TEST_CASE("a reply that is not whole acknowledges nothing") {
  using Kind = bulk::Reply::Kind;
  auto [status, body, kind] = GENERATE(table<long, std::string, Kind>({
      {200, "", Kind::failed},
      {200, "<html>", Kind::failed},
      {200, "{}", Kind::failed},
      {200, R"({"errors":"false"})", Kind::failed},
      {200, R"({"errors":false,"items":[]})", Kind::failed},
      {200, R"({"items":[{"index":{"status":201}}]})", Kind::failed},
      {200, R"({"items":[{"index":{"status":201}},{"index":{"status":201}})", Kind::failed},
      {400, R"({"error":"no handler found for uri [/_bulk]"})", Kind::failed},
      {400, R"({"error":{"type":"action_request_validation_exception","reason":"id is too long"}})",
       Kind::unacceptable},
      {413, "", Kind::unacceptable},
      {429, R"({"error":{"type":"circuit_breaking_exception"},"status":429})", Kind::overloaded},
  }));
  CAPTURE(status, body);
  const auto reply = bulk::read_reply(status, body, 2, GENERATE(bulk::Detail::items, bulk::Detail::summary));
  CHECK(reply.kind == kind);
  CHECK(reply.items.empty());
}

TEST_CASE("a summary acknowledges all actions or none, and only if it was asked for") {
  const auto read = [](std::string body, bulk::Detail detail) { return bulk::read_reply(200, body, 2, detail); };
  const auto clean = read(R"({"errors":false})", bulk::Detail::summary);
  CHECK(std::ranges::count(clean.items, bulk::Verdict::done, &bulk::Item::verdict) == 2);
  CHECK(read(R"({"errors":true})", bulk::Detail::summary).kind == bulk::Reply::Kind::some_failed);
  CHECK(read(R"({"errors":false})", bulk::Detail::items).kind == bulk::Reply::Kind::failed);
}

TEST_CASE("a refusal that quotes our credentials is not repeated") {
  std::string body =
      GENERATE(R"({"message":"Authorization header requires 'Signature'. Authorization=Basic c2VjcmV0"})",
               R"({"Message":"'c2VjcmV0' not a valid key=value pair in Authorization header"})",
               R"({"message":"The signature does not match.\nx-amz-security-token:c2VjcmV0"})");
  CHECK_THAT(bulk::describe_refusal(403, body), ContainsSubstring("sign") && !ContainsSubstring("c2VjcmV0"));
}

TEST_CASE("stored documents keep their bytes") {
  std::string scroll = R"({"_scroll_id":"c2Nhbg","timed_out":false,"_shards":{"total":2,"failed":0},"hits":{
    "total":{"value":1},"hits":[{"_id":"a\"b","_score":null,"_source":{"n":1.10, "o":{}} ,"_routing":"eu"}]}})";
  search::ReplyReader reader;
  const auto page = reader.read(scroll);
  REQUIRE(page.hits.size() == 1);
  CHECK(page.scroll_id == "c2Nhbg");
  CHECK(page.total == 1);
  CHECK(page.hits[0].id == "a\"b");
  CHECK(page.hits[0].routing == "eu");
  CHECK(page.hits[0].source == R"({"n":1.10, "o":{}})");

  std::string mget = R"({"docs":[{"_id":"1","found":false},
    {"_id":"2","error":{"root_cause":[],"type":"index_not_found_exception"}},{"_id":"3","found":true,"_source":{}}]})";
  const auto hits = reader.read(mget).hits;
  REQUIRE(hits.size() == 3);
  CHECK((!hits[0].found && !hits[1].found && hits[2].found));
}

TEST_CASE("a failed search never passes for missing documents") {
  std::string body =
      GENERATE(R"({"timed_out":true,"hits":{"hits":[]}})", R"({"hits":{"hits":[]},"_shards":{"failed":1}})",
               R"({"docs":[{"_id":"1","error":{"type":"no_shard_available_action_exception"}}]})",
               R"({"hits":{"hits":[{"_id":"1"})", R"({"hits":{}})", "{}", "", "<html>");
  CAPTURE(body);
  CHECK_THROWS_AS(search::ReplyReader{}.read(body), DecodeError);
}

TEST_CASE("among several writers, an id is that of the longest prefix") {
  using enum Ownership::Claim;
  const auto seen_by = [](const std::string& writer, const std::string& writers) {
    const auto mappings = boost::json::parse(R"({"_meta":{"tailrace":{"writers":)" + writers + "}}}");
    return Ownership{IndexInfo{.mappings = mappings}, writer};
  };
  const std::string writers = R"({"a":{"id_prefixes":["eu-","both-"]},"b":{"id_prefixes":["eu-west-","both-",""]}})";
  CHECK(seen_by("a", writers).claim("eu-1") == ours);
  CHECK(seen_by("a", writers).claim("eu-west-1") == theirs);
  CHECK(seen_by("a", writers).claim("1") == theirs);
  CHECK(seen_by("a", writers).claim("both-1") == disputed);
  CHECK(seen_by("b", writers).claim("1") == disputed);
  CHECK(seen_by("a", R"({"a":{"id_prefixes":["eu-"]}})").claim("1") == ours);
  CHECK(seen_by("new", R"({"a":{}})").claim("1") == theirs);
  CHECK_FALSE(seen_by("a", "null").is_made_by_tailrace());
  CHECK_FALSE(Ownership{std::nullopt, "a"}.is_made_by_tailrace());
}

TEST_CASE("a file sink drops an action that a crash has torn, wherever it was cut") {
  const TempFolder folder;
  const Target target{"films"};
  Actions actions;
  std::set<size_t> ends{0};
  for (const Verb verb : {Verb::index, Verb::erase, Verb::update}) {
    if (verb == Verb::erase) {
      actions.erase({&target, "1"});
    } else {
      actions.put(verb, {&target, "1"}, {}, [](Buffer& out) { out.append(R"({"index":1})"); });
    }
    ends.insert(actions.lines().size());
  }
  const std::string lines{actions.lines()};
  for (size_t size = 0; size <= lines.size(); ++size) {
    write_file(folder / "bulk", lines.substr(0, size));
    FileSink::appending_to(folder / "bulk")->submit(actions, Purpose::change);
    REQUIRE(read_file(folder / "bulk") == lines.substr(0, *std::prev(ends.upper_bound(size))) + lines);
  }
}

}  // namespace
}  // namespace tailrace::test
