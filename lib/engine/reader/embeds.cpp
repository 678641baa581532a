#include "lib/engine/reader/embeds.hpp"

#include <fmt/core.h>

#include "lib/engine/reader/embed_fetch.hpp"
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
  std::vector<Embedded> read(const OuterRows& outer, const std::vector<EmbedPlan>& plans, const Embed* top) {
    std::vector<Embedded> results(outer.keys.size());
    Levels levels(plans.size());
    for (size_t number = 0; number < plans.size() && !results.empty() && !over_budget(); ++number) {
      const EmbedPlan& plan = plans[number];
      const Embed& limiting = top != nullptr ? *top : *plan.embed;
      if (!levels[number]) fetch(outer, plans, number, top, levels);
      const auto level = std::move(levels[number]);
      if (!over_budget()) finish(*level);
      if (over_budget()) break;
      if (level->overflowed) {
        for (Embedded& result : results) result.fault = too_many(limiting);
        break;
      }
      for (const auto& [at, fault] : level->faults) results[at].fault = fault;
      auto beneath = read({plan.table(), plan.key, level->keys}, plan.embeds, &limiting);
      beneath.resize(level->objects.size());
      Buffer name;
      json::append_string(plan.embed->field, name);
      for (size_t at = 0; at < results.size() && !over_budget(); ++at)
        attach(name.view(), *level, level->lists[at], beneath, results[at]);
    }
    return results;
  }

 private:
  using Levels = std::vector<std::unique_ptr<EmbedLevel>>;  // For each sibling, from its query until it is attached.

  // Several roots are bounded by the budget, and a single one by the limit for a document.
  size_t bytes_left() const { return roots_ > 1 ? budget_bytes_ - bytes_ : SIZE_MAX; }

  // Fetches the level of one embed, and those of the later siblings that can share its query.
  void fetch(const OuterRows& outer, const std::vector<EmbedPlan>& plans, size_t first, const Embed* top,
             Levels& levels) {
    std::vector<EmbedLevel*> sharing;
    for (size_t number = first; number < plans.size(); ++number) {
      const EmbedPlan& plan = plans[number];
      if (number > first && !can_share_query(database_, outer, plans[first], plan)) continue;
      const size_t most_objects = roots_ > 1 ? SIZE_MAX : (top != nullptr ? top : plan.embed)->max_rows;
      levels[number] = std::make_unique<EmbedLevel>(plan, outer.keys.size(), most_objects);
      sharing.push_back(levels[number].get());
    }
    bytes_ += fetch_levels(database_, errors_, outer, sharing, bytes_left());
  }

  void finish(EmbedLevel& level) {
    const size_t counted = level.size_bytes();
    level.finish(database_, errors_, bytes_left());
    bytes_ += level.overflowed ? budget_bytes_ + 1 : level.size_bytes() - counted;
  }

  // `name` is the embed's field as JSON.
  void attach(std::string_view name, const EmbedLevel& level, const std::vector<size_t>& list,
              const std::vector<Embedded>& beneath, Embedded& result) {
    const EmbedPlan& plan = level.plan();
    size_t rows = 0;
    for (const size_t child : list) {
      rows += 1 + beneath[child].rows;
      const std::string& fault = level.objects[child].fault.empty() ? beneath[child].fault : level.objects[child].fault;
      if (result.fault.empty() && !fault.empty()) result.fault = fault;
    }
    if (rows > plan.embed->max_rows) result.fault = too_many(*plan.embed);
    if (!result.fault.empty() || (list.empty() && !plan.embed->many)) return;

    scratch_.clear();
    if (!result.members.empty()) scratch_.push_back(',');
    scratch_.append(name);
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
  auto results = reader.read({plan.table(), plan.key(), keys}, plan.embeds(), nullptr);
  if (reader.over_budget()) return std::nullopt;
  return results;
}

}  // namespace tailrace
