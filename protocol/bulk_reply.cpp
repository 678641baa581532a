#include "protocol/bulk_reply.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>

#include "protocol/charset.hpp"
#include "protocol/schema.hpp"

namespace tailrace::bulk {
namespace {

using Element = simdjson::simdjson_result<simdjson::dom::element>;
using Words = std::initializer_list<std::string_view>;

// Reasons quote values, which may be of any size.
constexpr size_t kLongestReason = 400;

Element parse(simdjson::dom::parser& parser, std::string& body) {
  body.reserve(body.size() + simdjson::SIMDJSON_PADDING);
  return parser.parse(body);
}

std::string_view text_of(Element element) {
  std::string_view text;
  return element.get(text) == simdjson::SUCCESS ? text : "";
}

bool is_one_of(std::string_view word, Words words) { return std::ranges::find(words, word) != words.end(); }

bool mentions(std::string_view text, Words phrases) {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return text.find(phrase) != text.npos; });
}

std::string describe(Element error) {
  std::string text{text_of(error)};
  for (; error.is_object(); error = error["caused_by"]) {
    text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", text_of(error["type"]), text_of(error["reason"]));
  }
  return shortened(std::move(text), kLongestReason);
}

bool is_the_documents_fault(int64_t status, Element error, std::string_view reason) {
  const auto type = text_of(error["type"]);
  if (type == "fail_processor_exception") return true;
  // The model behind a semantic_text field has refused the text. Older releases report that with status 500.
  if (type == "inference_exception") return status == 400 || status == 413;
  if (type == "exception" && reason.starts_with("exception: Exception when running inference"))
    return mentions(text_of(error["caused_by"]["reason"]), {"status [400]", "status [413]"});
  if (status != 400) return false;
  // This one says that such a field has a value of the wrong form, and names the field.
  if (type == "status_exception") return mentions(reason, {"field [", "Field ["});
  // The sink gives this one type to faults of the document and to faults of its own set-up.
  if (type == "illegal_argument_exception") {
    return !mentions(reason, {"no write index", "pipeline with id", "data stream", "cannot execute", "script_lang",
                              "routing associated", "circuit_breaking_exception"});
  }
  return !error["header"]["processor_type"].error() ||
         is_one_of(type, {"mapper_parsing_exception", "document_parsing_exception", "mapper_exception",
                          "strict_dynamic_mapping_exception", "routing_missing_exception", "script_exception",
                          "parse_exception", "json_parse_exception", "x_content_parse_exception"});
}

uint64_t stored_version(std::string_view reason) {
  constexpr std::string_view kLead = "current version [";
  uint64_t version = 0;
  if (const auto at = reason.rfind(kLead); at != reason.npos) {
    std::from_chars(reason.data() + at + kLead.size(), reason.data() + reason.size(), version);
  }
  return version;
}

Item read_item(simdjson::dom::element wrapper) {
  simdjson::dom::object verbs;
  int64_t status = 0;
  if (wrapper.get(verbs) || verbs.size() != 1 || verbs.begin().value()["status"].get(status)) {
    return {Verdict::retry, "an item of the reply has no status"};
  }
  Element error = verbs.begin().value()["error"];
  const bool succeeded = status / 100 == 2 || (status == 404 && verbs.begin().key() == "delete");
  if (succeeded && (error.error() || error.is_null())) return {};

  auto reason = describe(error);
  if (is_the_documents_fault(status, error, reason)) return {Verdict::refused, std::move(reason)};
  reason = fmt::format("status {} {}", status, reason);
  // A model that is not started gives status 409 too.
  const bool is_conflict = status == 409 && text_of(error["type"]).starts_with("version_conflict");
  if (is_conflict && verbs.begin().key() != "update") {
    return {Verdict::conflict, std::move(reason), stored_version(text_of(error["reason"]))};
  }
  // A full disk blocks an index with status 429 too.
  const bool is_busy = is_conflict || (status == 429 && text_of(error["type"]) != "cluster_block_exception");
  return {is_busy ? Verdict::retry : Verdict::blocked, std::move(reason)};
}

// Amazon quotes an Authorization header that it cannot parse. After the first line it quotes the session token.
std::string without_credentials(std::string_view message) {
  const std::string line{message.substr(0, message.find('\n'))};
  if (mentions(lower_case(line), {"authorization=", "authorization header"}))
    return "the request is not signed as Amazon wants it; set sink.aws_region in place of a user or an API key";
  return shortened(line, kLongestReason);
}

}  // namespace

// Every item has a `status`, so the filter drops none, and each keeps its place.
std::string_view filter_for(Detail detail) {
  return detail == Detail::items ? "error,items.*.status,items.*.error" : "error,errors";
}

std::string describe_refusal(long status, std::string& body) {
  simdjson::dom::parser parser;
  Element reply = parse(parser, body);
  auto reason = describe(reply["error"]);
  // Amazon spells its key in two ways.
  for (const char* key : {"message", "Message"}) {
    if (reason.empty()) reason = without_credentials(text_of(reply[key]));
  }
  return fmt::format("HTTP {}{}{}", status, reason.empty() ? "" : " ", reason);
}

Reply read_reply(long status, std::string& body, size_t actions, Detail detail) {
  using enum Reply::Kind;
  if (status != 200) {
    auto reason = describe_refusal(status, body);
    const bool unparsed = status == 400 && mentions(reason, {"action_request_validation_exception", "parse_exception"});
    return {status == 413 || unparsed ? unacceptable : status == 429 ? overloaded : failed, std::move(reason)};
  }
  simdjson::dom::parser parser;
  simdjson::dom::array list;
  if (Element whole = parse(parser, body); whole["items"].get(list)) {
    bool has_errors = true;
    if (detail != Detail::summary || whole["errors"].get(has_errors)) return {failed, "the reply is not a bulk reply"};
    return has_errors ? Reply{some_failed} : Reply{items, "", std::vector<Item>(actions)};
  }
  Reply reply{items};
  reply.items.reserve(actions);
  for (const simdjson::dom::element item : list) reply.items.push_back(read_item(item));
  if (reply.items.size() == actions) return reply;
  return {failed, fmt::format("the reply has {} items for {} actions", reply.items.size(), actions)};
}

}  // namespace tailrace::bulk
