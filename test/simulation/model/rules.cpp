#include "test/simulation/model/rules.hpp"

#include <fmt/core.h>

namespace tailrace::simulation {
namespace {

bool passes(Rules::Filter filter, const Values& item) {
  using enum Rules::Filter;
  const bool is_live = item[kLiveColumn] == "1";
  return filter == none || (filter == live && is_live) ||
         (filter == live_on_low_shelves && is_live && item[kShelfColumn] != "2");
}

std::string shelf_object(const Values& shelf) { return fmt::format(R"({{"id":{},"label":{}}})", shelf[0], shelf[1]); }

}  // namespace

Config Rules::config() const {
  constexpr std::array kConditions{"", "live = 1", "live = 1 AND shelf < 2", "live = 7"};
  Config config;
  config.state.index = "state";
  for (const View& view : kViews) {
    Rule& rule = config.rules.emplace_back();
    rule.database.text = "shop";
    rule.table.text = definition_of(view.table)->name.table;
    rule.index = view.index;
    if (view.table != kItems) continue;
    rule.where = kConditions.at(static_cast<size_t>(filter));
    rule.fields = {{.column = "note", .type = FieldType::json}};
    rule.routing = routes_by_shelf ? "shelf" : "";
    if (!view.embeds_shelf) continue;
    Embed& embed = rule.embeds.emplace_back();
    embed.field = "place";
    embed.table.table = "shelves";
    embed.on.emplace_back("shelf", "id");
  }
  return config;
}

std::optional<ExpectedDocument> Rules::document(const View& view, size_t id, const Snapshot& rows) const {
  const Values& row = rows[view.table][id];
  if (row.empty()) return std::nullopt;
  if (view.table == kShelves) return ExpectedDocument{{row[0]}, shelf_object(row)};
  if (!passes(filter, row)) return std::nullopt;
  const Values& shelf = rows[kShelves][std::stoul(row[kShelfColumn])];
  return ExpectedDocument{
      {row[0], routes_by_shelf ? row[kShelfColumn] : ""},
      fmt::format(R"({{"id":{},"shelf":{},"live":{},"revision":{},"note":{}{}}})", row[0], row[1], row[2], row[3],
                  row[4], view.embeds_shelf && !shelf.empty() ? R"(,"place":)" + shelf_object(shelf) : ""),
      row[kNoteColumn] != kSoundNote};
}

}  // namespace tailrace::simulation
