#include "lib/engine/reader/embed_fetch.hpp"

#include <fmt/core.h>

namespace tailrace {
namespace {

class LevelFetcher {
 public:
  LevelFetcher(Database& database, const OuterRows& outer, std::span<EmbedLevel* const> levels, size_t most_bytes)
      : database_{database}, outer_{outer}, levels_{levels}, most_bytes_{most_bytes} {
    indices_.reserve(outer.keys.size());
    for (size_t at = 0; at < outer.keys.size(); ++at) indices_.emplace(packed(outer.keys[at]), at);
  }

  size_t fetch(RowErrors& errors) && {
    const std::span keys{outer_.keys};
    for (size_t from = 0; from < keys.size() && !is_full(); from += kMostTuples) {
      errors.isolate(
          first_.table().name, keys.subspan(from, std::min(kMostTuples, keys.size() - from)),
          [&](std::span<const Tuple> some) { select(some); },
          [&](const Tuple& key, const std::string& why) {
            for (EmbedLevel* level : levels_) level->fail(indices_.at(packed(key)), why);
          });
    }
    return size_bytes();
  }

 private:
  std::vector<const EmbedPlan*> plans() const {
    std::vector<const EmbedPlan*> all;
    all.reserve(levels_.size());
    for (const EmbedLevel* level : levels_) all.push_back(&level->plan());
    return all;
  }

  Places places() const {
    Places all;
    for (const EmbedLevel* level : levels_) all = union_of(std::move(all), level->places());
    return all;
  }

  size_t size_bytes() const {
    size_t bytes = 0;
    for (const EmbedLevel* level : levels_) bytes += level->size_bytes();
    return bytes;
  }

  // No embed after one that has overflowed is used.
  bool is_full() const { return levels_.front()->overflowed || size_bytes() > most_bytes_; }

  // An integer may come from another column than the key's own, and only one of them may have ZEROFILL.
  void pack(size_t part, std::string_view text) {
    if (outer_.table.columns[outer_.key[part]].type == Type::integer && database_is_well_known_) {
      while (text.size() > 1 && text.front() == '0') text.remove_prefix(1);
    }
    pack_value(text, packed_);
  }

  const std::string& packed(const Tuple& key) {
    packed_.clear();
    for (size_t part = 0; part < key.size(); ++part) pack(part, key[part]);
    return packed_;
  }

  void select(std::span<const Tuple> keys) try {
    database_.select(query_.sql(keys), [&](Row selected) { take(selected); });
  } catch (const RowError&) {
    for (const Tuple& key : keys) {
      for (EmbedLevel* level : levels_) level->restart(indices_.at(packed(key)));
    }
    throw;
  } catch (const SetupError& refusal) {
    throw SetupError{fmt::format("{}: the server will not join {} to {}: {}", first_.embed->origin.at("on"),
                                 first_.table().name.text(), outer_.table.name.text(), refusal.cause()),
                     refusal.remedy()};
  }

  void take(Row selected) {
    if (is_full()) return;
    size_t cell = 0;
    for (packed_.clear(); cell < outer_.key.size(); ++cell) pack(cell, selected[cell].text);
    const auto outer = indices_.find(packed_);
    if (outer == indices_.end()) return;
    for (const size_t place : places_) row_[place] = selected[cell++];
    for (const size_t place : query_.link_places()) link_row_[place] = selected[cell++];
    for (size_t at = 0; at < levels_.size(); ++at) {
      if (query_.is_for(at, selected)) levels_[at]->take(outer->second, link_row_, row_);
    }
  }

  Database& database_;
  const OuterRows& outer_;
  const std::span<EmbedLevel* const> levels_;
  const size_t most_bytes_;
  const bool database_is_well_known_ = database_.syntax().is_well_known;
  const EmbedPlan& first_ = levels_.front()->plan();
  const Places places_ = places();
  const EmbedQuery query_{database_, outer_, plans(), places_};

  std::unordered_map<std::string, size_t> indices_;  // Of the outer rows, by packed key.
  std::string packed_;
  std::vector<Cell> row_ = std::vector<Cell>(first_.table().columns.size());
  std::vector<Cell> link_row_ = std::vector<Cell>(first_.links.front().table->columns.size());
};

}  // namespace

size_t fetch_levels(Database& database, RowErrors& errors, const OuterRows& outer, std::span<EmbedLevel* const> levels,
                    size_t most_bytes) {
  return LevelFetcher{database, outer, levels, most_bytes}.fetch(errors);
}

}  // namespace tailrace
