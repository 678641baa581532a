#include "lib/engine/reader/embeds.hpp"

#include <fmt/core.h>

#include "lib/engine/reader/embed_level.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

std::string too_many(const Embed& embed) {
  return fmt::format("it would embed more than {} rows in \"{}\", which is the limit for one document ({}: max_rows)",
                     embed.max_rows, embed.field, embed.origin.at());
}

class EmbedReader {
 public:
  EmbedReader(Database& database, RowErrors& errors, size_t roots, size_t budget_bytes)
      : database_{database}, errors_{errors}, roots_{roots}, budget_bytes_{budget_bytes} {}

  bool over_budget() const { return roots_ > 1 && bytes_ > budget_bytes_; }

  // `top` is the outermost embed that contains `plans`, or null. Its max_rows also bounds the embeds inside it.
  std::vector<Embedded> read(const Table& outer, const Places& key, const std::vector<EmbedPlan>& plans,
                             const std::vector<Tuple>& keys, const Embed* top) {
    std::vector<Embedded> results(keys.size());
    for (const EmbedPlan& plan : plans) {
      if (over_budget()) break;
      const Embed& limiting = top != nullptr ? *top : *plan.embed;
      // Several roots are bounded by the budget, and a single one by the limit for a document.
      const EmbedQuery query{outer, key, plan, roots_ > 1 ? SIZE_MAX : limiting.max_rows,
                             roots_ > 1 ? budget_bytes_ - bytes_ : SIZE_MAX};
      const EmbedLevel level = fetch_level(database_, errors_, query, keys);
      bytes_ += level.overflowed ? budget_bytes_ + 1 : level.bytes;
      if (over_budget()) break;
      if (level.overflowed) {
        for (Embedded& result : results) result.fault = too_many(limiting);
        break;
      }
      for (const auto& [at, fault] : level.faults) results[at].fault = fault;
      const auto beneath = read(plan.table(), plan.key, plan.embeds, level.keys, &limiting);
      for (size_t at = 0; at < keys.size() && !over_budget(); ++at)
        attach(plan, level, level.lists[at], beneath, results[at]);
    }
    return results;
  }

 private:
  void attach(const EmbedPlan& plan, const EmbedLevel& level, const std::vector<size_t>& list,
              const std::vector<Embedded>& beneath, Embedded& result) {
    size_t rows = 0;
    for (const size_t child : list) {
      rows += 1 + beneath[child].rows;
      if (result.fault.empty()) result.fault = level.objects[child].fault;
      if (result.fault.empty()) result.fault = beneath[child].fault;
    }
    if (rows > plan.embed->max_rows) result.fault = too_many(*plan.embed);
    if (!result.fault.empty() || (list.empty() && !plan.embed->many)) return;

    scratch_.clear();
    if (!result.members.empty()) scratch_.push_back(',');
    json::append_string(plan.embed->field, scratch_);
    scratch_.append(plan.embed->many ? ":[" : ":");
    for (const size_t& child : list) {
      const std::string& own = level.objects[child].members;
      if (&child != list.data()) scratch_.push_back(',');
      if (!plan.embed->pluck.empty()) {
        scratch_.append(own);
        continue;
      }
      scratch_.push_back('{');
      scratch_.append(own);
      if (!own.empty() && !beneath[child].members.empty()) scratch_.push_back(',');
      scratch_.append(beneath[child].members);
      scratch_.push_back('}');
    }
    if (plan.embed->many) scratch_.push_back(']');
    result.members += scratch_.view();
    result.rows += rows;
    bytes_ += scratch_.size();
  }

  Database& database_;
  RowErrors& errors_;
  const size_t roots_;
  const size_t budget_bytes_;
  size_t bytes_ = 0;
  Buffer scratch_;
};

}  // namespace

std::optional<std::vector<Embedded>> read_embeds(Database& database, RowErrors& errors, const RoutePlan& plan,
                                                 const std::vector<Tuple>& keys, size_t budget_bytes) {
  EmbedReader reader{database, errors, keys.size(), budget_bytes};
  auto results = reader.read(plan.table(), plan.key(), plan.embeds(), keys, nullptr);
  if (reader.over_budget()) return std::nullopt;
  return results;
}

}  // namespace tailrace
