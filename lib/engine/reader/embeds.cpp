#include "lib/engine/reader/embeds.hpp"

#include <fmt/core.h>

#include <numeric>

#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

constexpr size_t kOverheadBytes = 200;  // The memory that a kept row takes besides its text.

std::string too_many(const Embed& embed) {
  return fmt::format("it would embed more than {} rows in \"{}\", which is the limit for one document ({}: max_rows)",
                     embed.max_rows, embed.field, embed.origin.at());
}

class EmbedReader {
 public:
  EmbedReader(Database& database, size_t roots, size_t budget_bytes)
      : database_{database}, roots_{roots}, budget_bytes_{budget_bytes} {}

  bool over_budget() const { return roots_ > 1 && bytes_ > budget_bytes_; }

  // `top` is the outermost embed that contains `plans`, or null. Its max_rows also bounds the embeds inside it.
  std::vector<Embedded> read(const Table& outer, const Places& key, const std::vector<EmbedPlan>& plans,
                             const std::vector<Tuple>& keys, const Embed* top) {
    std::vector<Embedded> results(keys.size());
    for (const EmbedPlan& plan : plans) {
      const Embed& limiting = top != nullptr ? *top : *plan.embed;
      const Level level = fetch(outer, key, plan, keys, limiting.max_rows);
      if (over_budget()) break;
      if (level.overflowed) {
        for (Embedded& result : results) result.fault = too_many(limiting);
        break;
      }
      const auto beneath = read(plan.table(), plan.key, plan.embeds, level.keys, &limiting);
      for (size_t at = 0; at < keys.size() && !over_budget(); ++at)
        attach(plan, level, level.lists[at], beneath, results[at]);
    }
    return results;
  }

 private:
  // The rows of one embed. A row that several outer rows share is stored once.
  struct Level {
    std::vector<Tuple> keys;
    std::vector<Embedded> objects;           // With their own columns only.
    std::vector<std::vector<size_t>> lists;  // For each outer row, its indices into `objects`.
    bool overflowed = false;                 // There is only one root, and it embeds too many rows.
  };

  std::string query(const Table& outer, const Places& key, const EmbedPlan& plan, const Places& places,
                    std::span<const Tuple> keys) const {
    std::vector<Aliased> tables{{database_, outer, "t0"}};
    std::string joins;
    for (const Link& link : plan.links) {
      tables.emplace_back(database_, *link.table, fmt::format("t{}", tables.size()));
      joins += " " + tables.back().joined_to(tables.end()[-2], link.outer, link.inner);
    }
    std::string order;
    for (const auto& [place, descending] : plan.order) {
      order += fmt::format("{}{}{}", order.empty() ? "" : ", ", tables.back().column(place), descending ? " DESC" : "");
    }
    return fmt::format("SELECT {}, {} FROM {}{} WHERE {} ORDER BY {}", tables.front().selection(key),
                       tables.back().selection(places), tables.front().from(), joins, tables.front().among(key, keys),
                       order);
  }

  Level fetch(const Table& outer, const Places& key, const EmbedPlan& plan, const std::vector<Tuple>& keys,
              size_t most_rows) {
    const Places places = union_of(union_of(plan.object.mapped(), plan.object.filter_columns()), plan.key);
    Places outer_key(key.size());
    std::iota(outer_key.begin(), outer_key.end(), 0);
    std::map<Tuple, size_t> outers;
    for (size_t at = 0; at < keys.size(); ++at) outers.emplace(keys[at], at);

    Level level{.lists = std::vector<std::vector<size_t>>(keys.size())};
    std::map<Tuple, size_t> seen;
    std::vector<Cell> row(plan.table().columns.size());
    const auto on_row = [&](Row selected) {
      const auto parent = outers.find(tuple_of(selected, outer_key).value_or(Tuple{}));
      if (parent == outers.end() || over_budget() || level.overflowed) return;
      auto& list = level.lists[parent->second];
      if (list.size() >= (plan.embed->many ? plan.embed->max_rows + 1 : 1)) return;
      for (size_t part = 0; part < places.size(); ++part) row[places[part]] = selected[key.size() + part];
      const auto [entry, is_new] = seen.try_emplace(tuple_of(row, plan.key).value_or(Tuple{}), level.objects.size());
      if (is_new && !add_object(plan, row, level)) {
        seen.erase(entry);
        return;
      }
      if (is_new) level.keys.push_back(entry->first);
      list.push_back(entry->second);
      bytes_ += sizeof(size_t);
      level.overflowed = roots_ == 1 && level.objects.size() > most_rows;
    };
    for (size_t from = 0; from < keys.size() && !over_budget() && !level.overflowed; from += kMostTuples) {
      const auto some = std::span{keys}.subspan(from, std::min(kMostTuples, keys.size() - from));
      try {
        database_.select(query(outer, key, plan, places, some), on_row);
      } catch (const SetupError& refusal) {
        throw SetupError{fmt::format("{}: the server will not join {} to {}: {}", plan.embed->origin.at("on"),
                                     plan.table().name.text(), outer.name.text(), refusal.cause()),
                         refusal.remedy()};
      }
    }
    return level;
  }

  // False if `where` leaves the row out.
  bool add_object(const EmbedPlan& plan, Row row, Level& level) {
    scratch_.clear();
    try {
      if (!plan.object.matches(row)) return false;
      plan.object.write_members(row, scratch_);
      level.objects.push_back({std::string{scratch_.view()}});
    } catch (const BadValue& fault) {
      level.objects.push_back({.fault = fmt::format("in \"{}\", {}", plan.embed->field, fault.what())});
    }
    bytes_ += scratch_.size() + kOverheadBytes;
    return true;
  }

  void attach(const EmbedPlan& plan, const Level& level, const std::vector<size_t>& list,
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
      scratch_.append(&child == list.data() ? "{" : ",{");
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
  const size_t roots_;
  const size_t budget_bytes_;
  size_t bytes_ = 0;
  Buffer scratch_;
};

}  // namespace

std::optional<std::vector<Embedded>> read_embeds(Database& database, const RoutePlan& plan,
                                                 const std::vector<Tuple>& keys, size_t budget_bytes) {
  EmbedReader reader{database, keys.size(), budget_bytes};
  auto results = reader.read(plan.table(), plan.key(), plan.embeds(), keys, nullptr);
  if (reader.over_budget()) return std::nullopt;
  return results;
}

}  // namespace tailrace
