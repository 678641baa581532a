#include "test/simulation/sink.hpp"

#include <fmt/core.h>

#include <charconv>

namespace tailrace::simulation {
namespace {

constexpr size_t kLargestRequestBytes = 1100;

std::string_view take_line(std::string_view& text) {
  const size_t end = text.find('\n');
  if (end == text.npos) throw Violation{"a bulk body ends inside an action"};
  return std::exchange(text, text.substr(end + 1)).substr(0, end);
}

// Zero if there is none.
uint64_t number_after(std::string_view text, std::string_view lead) {
  uint64_t number = 0;
  if (const size_t at = text.find(lead); at != text.npos) std::from_chars(&text[at + lead.size()], text.end(), number);
  return number;
}

std::string failure(int status, std::string_view type, std::string_view reason = "no") {
  return fmt::format(R"({{"status":{},"error":{{"type":"{}","reason":"{}"}}}})", status, type, reason);
}

std::string passing_failure(Dice& dice) {
  switch (dice.below(5)) {
    case 0: return failure(503, "unavailable_shards_exception");
    case 1: return failure(403, "cluster_block_exception");
    case 2: return failure(400, "index_closed_exception");
    case 3: return failure(404, "index_not_found_exception");
    default: return failure(429, "es_rejected_execution_exception");
  }
}

}  // namespace

Answer Sink::bulk(std::string_view body, Age age, size_t fault_percent) {
  if (body.size() > kLargestRequestBytes) return {413};
  if (dice_.chance(fault_percent)) {
    // A proxy may answer for the sink.
    const auto status = static_cast<long>(dice_.one_of({200, 401, 413, 429, 500, 503}));
    return {status, dice_.chance(50) ? "<html>" : R"({"errors":false,"items":[]})"};
  }
  std::string items;
  while (!body.empty()) {
    const auto head = take_line(body);
    const bool deletes = head.starts_with(R"({"delete":)");
    const auto document = deletes ? "" : take_line(body);
    items += fmt::format(R"({}{{"{}":{}}})", items.empty() ? "" : ",", deletes ? "delete" : "index",
                         dice_.chance(fault_percent) ? passing_failure(dice_) : apply(head, document, age));
  }
  auto reply = fmt::format(R"({{"items":[{}]}})", items);
  if (dice_.chance(fault_percent / 2)) reply.resize(dice_.below(reply.size()));
  return {200, std::move(reply)};
}

std::string Sink::apply(std::string_view head, std::string_view document, Age age) {
  if (head.find(R"("version_type":"external_gte")") == head.npos) throw Violation{"an action has no version"};
  if (document.find("poison") != document.npos) return failure(400, "mapper_parsing_exception");
  const uint64_t id = number_after(head, R"("_id":")");
  const uint64_t version = number_after(head, R"("version":)");
  Slot& slot = slots_.at(id)[number_after(head, R"("routing":")") % kShards];
  if (version < slot.version && heeds_versions_) {
    return failure(409, "version_conflict_engine_exception",
                   names_versions_ ? fmt::format("current version [{}] is higher", slot.version) : "conflict");
  }
  if (age < slot.age) throw Violation{fmt::format("promise 2: a late request overwrote document {}", id)};
  const bool misses = document.empty() && slot.document.empty();
  slot = {std::string{document}, version, age};
  return misses ? R"({"status":404})" : R"({"status":200})";
}

void Sink::raise_a_version() {
  auto& shards = slots_[dice_.below(kIds)];
  Slot& slot = shards[dice_.below(kShards)];
  slot.version += dice_.one_of({1, 50, 1'000'000, 1'000'000'000'000});
}

}  // namespace tailrace::simulation
