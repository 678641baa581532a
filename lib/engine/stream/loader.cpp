#include "lib/engine/stream/loader.hpp"

#include "lib/base/log.hpp"

namespace tailrace {

Loader::Loader(const Layout& layout, const Table& table, TransactionBuffer& buffer, LoadingDoubts& later)
    : buffer_{buffer}, later_{later} {
  const Catalog alone{{table.name, std::make_shared<const Table>(table)}};
  for (const Route& route : layout.routes_from(table.name)) {
    if (route.rule->skips(table)) {
      log::warning("{} is left out, as it has no key", table.name.text());
      continue;
    }
    const RoutePlan& plan =
        plans_.emplace_back(route, finder_of(alone), layout.timezone(), Binding::strict, RoutePlan::Related::left_out);
    if (!route.rule->embeds.empty()) doubt(plan, "a dump gives rows without what they embed");
    if (route.rule->has_sql()) doubt(plan, "only the server can evaluate the rule's SQL");
    wanted_ = union_of(wanted_, plan.document().needed_columns());
  }
}

void Loader::doubt(const RoutePlan& plan, const char* reason) {
  if (doubted_.insert(&plan).second) later_.try_emplace({plan.route().target->name, plan.table().name}, reason);
}

void Loader::add(Row row) {
  for (const RoutePlan& plan : plans_) write(plan, row);
  if (buffer_.is_full()) buffer_.flush();
}

void Loader::write(const RoutePlan& plan, Row row) {
  if (!plan.rule().where_sql.empty()) return;
  const DocumentPlan& document = plan.document();
  const auto is_unknown = [&](size_t place) { return !row[place].known(); };
  if (std::ranges::any_of(document.needed_columns(), is_unknown)) {
    doubt(plan, "the dump leaves out columns, as mysqldump does with generated ones, or gives a geometry as text");
    if (std::ranges::any_of(plan.address_columns(), is_unknown) ||
        std::ranges::any_of(document.object().filter_columns(), is_unknown))
      return;
    completed_.assign(row.begin(), row.end());
    std::ranges::replace(completed_, Cell{}, Cell::null());
    row = completed_;
  }
  plan.put_row(row, scratch_, buffer_.batch().actions);
}

}  // namespace tailrace
