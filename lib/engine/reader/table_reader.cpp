#include "lib/engine/reader/table_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/engine/reader/anchors.hpp"
#include "lib/engine/reader/findable_keys.hpp"
#include "lib/engine/reader/row_page.hpp"
#include "lib/engine/reader/unique_keys.hpp"
#include "lib/source/clauses.hpp"

namespace tailrace {
namespace {

constexpr size_t kFirstPageRows = 64;
constexpr size_t kMostPageRows = 5000;
// InnoDB counts the rows of a short range, but guesses those of a long one, often several times too high. The server
// may then start a join from another table, and read all of that for one page.
constexpr size_t kMostRangeRows = 1000;
constexpr auto kPatienceLasts = 1h;

Places columns_to_read(const TableReader::Plans& plans, TableReader::Detail detail) {
  Places places = plans.front()->key();
  for (const auto& plan : plans) {
    places = union_of(union_of(places, plan->address_columns()), detail == TableReader::Detail::documents
                                                                     ? plan->document().needed_columns()
                                                                     : plan->document().object().filter_columns());
  }
  return union_of(places, {});
}

std::optional<std::string> scope_among(const TableReader::Plans& plans) {
  const auto with_sql = std::ranges::find_if(plans, [](const auto& plan) { return plan->scope().has_value(); });
  return with_sql != plans.end() ? (*with_sql)->scope() : std::nullopt;
}

// Lowers `count` if the documents of that many rows are too large.
std::vector<Document> documents_of(Database& database, RowErrors& errors, const TableReader::Plans& plans,
                                   StoredRows& rows, size_t& count, Detail detail) {
  std::vector<std::vector<Document>> by_plan;
  while (by_plan.size() < plans.size()) {
    if (auto made = make_documents(database, errors, plans[by_plan.size()], rows, count, detail)) {
      by_plan.push_back(std::move(*made));
    } else {
      count = std::max<size_t>(count / 4, 1);
    }
  }
  if (by_plan.size() == 1) return std::move(by_plan.front());
  std::vector<Document> documents;
  for (size_t at = 0; at < count; ++at) {
    for (auto& made : by_plan) documents.push_back(std::move(made[at]));
  }
  return documents;
}

}  // namespace

TableReader::TableReader(Connector connect, const Layout& layout, std::stop_token stop, BoundHandler on_bound)
    : connect_{std::move(connect)}, layout_{layout}, stop_{std::move(stop)}, on_bound_{std::move(on_bound)} {}

Database& TableReader::database() {
  if (!database_) {
    database_ = connect_(stop_);
    database_->set_timeout(timeout_);
  }
  return *database_;
}

void TableReader::look_afresh(const SourceEpoch& epoch) {
  if (const uint64_t number = epoch.number(); std::exchange(schema_epoch_, number) != number) reset();
  if (timeout_ != kUsualTimeout && Clock::now() - timed_out_at_ > timeout_ + kPatienceLasts) {
    timeout_ = kUsualTimeout;
    database().set_timeout(timeout_);
  }
  if (const auto server = epoch.server(); !server.empty()) require_same_server(server, database().identity());
  database().await_commits();
}

bool TableReader::reset(Clock::duration waited) {
  describer_.reset();
  database_.reset();
  tables_.clear();
  plans_.clear();
  if (waited < timeout_) return false;
  timeout_ = std::min<std::chrono::milliseconds>(timeout_ * 2, 1h);
  timed_out_at_ = Clock::now();
  return true;
}

Describer& TableReader::describer() {
  if (describer_) return *describer_;
  return describer_.emplace(database(), [this](const TableName& name) { return layout_.rules_for(name); });
}

TableReader::Plans TableReader::plans(const std::string& target, const TableName& table) {
  if (const auto found = plans_.find({target, table}); found != plans_.end()) return found->second;
  const auto routes = layout_.routes_from(table, target);
  if (routes.empty()) return {};
  // Describe the tables first, so that a refusal by the server is not mistaken for a fault of the rule.
  for (const Route& route : routes) {
    inputs_of(*route.rule, table,
              [&](const TableName& name) { return tables_[name] = describer().describe(name, *route.rule, table); });
  }
  if (!tables_.at(table)) {
    throw Unreadable{fmt::format("the table {} is gone, and its documents are left as they are", table.text()),
                     "restore it, remove its rule, or reindex"};
  }
  Plans plans;
  try {
    for (const Route& route : routes)
      plans.push_back(std::make_shared<RoutePlan>(route, finder_of(tables_), layout_.timezone(), Binding::lenient));
  } catch (const SetupError& misfit) {
    throw Unreadable{fmt::format("the documents of {} are not kept up: {}", table.text(), misfit.cause()),
                     misfit.remedy()};
  }
  std::vector<const RoutePlan*> bound;
  for (const auto& plan : plans) bound.push_back(plan.get());
  if (on_bound_) on_bound_(bound);
  return plans_[{target, table}] = plans;
}

LookupQuery TableReader::prepare(const Plans& plans, const Lookup& lookup, const std::vector<Tuple>& values) {
  for (const Hop& hop : lookup.hops) {
    if (!tables_.contains(hop.table)) tables_[hop.table] = describer().stored(hop.table);
  }
  database().set_scope(scope_among(plans));
  return {database(), finder_of(tables_), plans, lookup, values};
}

size_t& TableReader::page_rows(const TableName& table, Detail detail) {
  return page_rows_.try_emplace({table, detail}, kFirstPageRows).first->second;
}

TableReader::Page TableReader::read(const Plans& plans, const Condition& condition, const Cursor& cursor, Detail detail,
                                    size_t most_rows, const Lead* lead) {
  if (!condition && lead == nullptr) return read_range(plans, {cursor}, detail, most_rows);
  if (plans.empty()) return {.is_last = true};
  return read_page(plans, {condition, !condition, lead}, cursor, detail, begin_page(plans, detail, most_rows));
}

// Sets the session up, and returns how many rows the page may have.
size_t TableReader::begin_page(const Plans& plans, Detail detail, size_t most_rows) {
  database().set_scope(scope_among(plans));
  return std::min(most_rows, page_rows(plans.front()->table().name, detail));
}

std::string TableReader::order_of(const Plans& plans) {
  return Aliased{database(), plans.front()->table(), "t0"}.describe_order(plans.front()->key());
}

TableReader::Page TableReader::read_range(const Plans& plans, KeyRange range, Detail detail, size_t most_rows) {
  if (plans.empty()) return {.is_last = true};
  most_rows = begin_page(plans, detail, most_rows);
  if (range.last && range.last->order != order_of(plans)) range.last.reset();
  if (pages_by_anchors(database(), plans.front()->table()))
    return read_by_anchors(plans, range, detail, std::min(most_rows, kMostRangeRows));
  Condition up_to_last;
  if (range.last)
    up_to_last = [&](const Aliased& rows) { return rows.up_to(plans.front()->key(), range.last->values); };
  return read_page(plans, {up_to_last, true}, range.after, detail, most_rows);
}

// A key that the server does not enforce may be NULL, which falls in no range.
std::optional<Cursor> TableReader::end_of_pages(const Plans& plans, const Cursor& cursor, size_t pages) {
  if (plans.empty() || cursor.order != order_of(plans)) return std::nullopt;
  const Table& table = plans.front()->table();
  const Places& key = plans.front()->key();
  database().set_scope(scope_among(plans));
  // It stops a little short, because pages vary in size, and a few rows should not need a page of their own.
  const auto rows_in = [&](size_t page) { return page * pages - page / 8; };
  std::optional<Tuple> end;
  if (pages_by_anchors(database(), table)) {
    const size_t count = rows_in(std::min(page_rows(table.name, Detail::documents), kMostRangeRows));
    end = end_of_range(database(), table, cursor.values, std::nullopt, count);
  } else if (const Aliased rows{database(), table, "t0"};
             has_enforced_key(database(), table) && rows.sorts_plainly(key)) {
    const auto from =
        fmt::format("{} WHERE {} ORDER BY {}", rows.from(), rows.after(key, cursor.values), rows.order(key));
    database().select(
        select_first(database(), rows.selection(key), from, 1, rows_in(page_rows(table.name, Detail::documents)) - 1),
        [&](Row row) { end = tuple_of(row, first_places(key.size())); });
  }
  return end ? std::optional{Cursor{cursor.order, std::move(*end)}} : std::nullopt;
}

// With both ends of a range known, the server computes only that part of a derived table, under GROUP BY too.
TableReader::Page TableReader::read_by_anchors(const Plans& plans, const KeyRange& range, Detail detail,
                                               size_t most_rows) {
  const Table& table = plans.front()->table();
  const Places& key = plans.front()->key();
  const std::string order = order_of(plans);
  const Tuple start = range.after.order == order ? range.after.values : Tuple{};
  const auto last = range.last ? std::optional{range.last->values} : std::nullopt;
  for (;; most_rows /= 2) {
    const auto end = end_of_range(database(), table, start, last, most_rows);
    const auto in_range = [&](const Aliased& rows) {
      const auto& bound = end ? end : last;
      return (start.empty() ? "1 = 1" : rows.after(key, start)) + (bound ? " AND " + rows.up_to(key, *bound) : "");
    };
    Page page{.is_last = true};
    try {
      page = read_page(plans, {in_range, true}, {}, detail, most_rows);
      row_errors_.note_success(table.name);
    } catch (const RowError& error) {
      if (most_rows > 1) continue;
      if (!end || !std::ranges::all_of(plans, &RoutePlan::is_keyed_by_id)) throw;
      const std::string fault = row_errors_.blame(table.name, *end, error);
      for (const auto& plan : plans) page.documents.push_back(failed_document(plan, *end, fault));
      page.rows = 1;
    }
    if (page.is_last && end) {
      page.next = {order, *end};
      page.is_last = false;
    }
    return page;
  }
}

TableReader::Page TableReader::read_page(const Plans& plans, const Selection& selection, const Cursor& cursor,
                                         Detail detail, size_t most_rows) {
  const auto& [condition, is_on_key, lead] = selection;
  const Table& table = plans.front()->table();
  Places key = plans.front()->key();
  if (lead != nullptr) key.insert(key.begin(), lead->column);
  const Aliased root{
      database(), table, "t0",
      lead != nullptr ? lead->relation : relation_of(database(), table, is_on_key ? condition : nullptr)};
  const RowPage::Query query{table, root, union_of(columns_to_read(plans, detail), key), key,
                             condition ? condition(root) : "1 = 1"};
  RowPage rows{database(), query, cursor, most_rows};
  require_findable_keys(database(), plans, rows.rows(), [&] { return RowPage{database(), query, cursor, most_rows}; });
  require_unique_keys(database(), *plans.front(), rows.rows(), is_on_key && lead == nullptr);

  Page page{.rows = rows.size()};
  page.documents = documents_of(database(), row_errors_, plans, rows.rows(), page.rows, detail);
  page.is_last = rows.is_last() && page.rows == rows.size();
  page.next = rows.after(page.rows);
  for (size_t at = 0; lead != nullptr && at < page.rows; ++at)
    page.leads.emplace_back(rows.rows()[at][lead->column].text);

  size_t bytes = 1;
  for (const Document& document : page.documents) bytes += sizeof document + document.body.size();
  bytes = std::max(bytes, rows.rows().size_bytes());
  size_t& next_rows = page_rows(table.name, detail);
  const size_t largest = std::min(next_rows * 8, kMostPageRows);
  next_rows = page.rows == 0 ? largest : std::clamp<size_t>(page.rows * kPageBytes / bytes, 1, largest);
  return page;
}

void TableReader::read_ids(const std::shared_ptr<const RoutePlan>& plan, std::span<const Tuple> ids, Detail detail,
                           const std::function<void(std::vector<Document>&)>& take) {
  const Places& id = plan->document().id_columns();
  const auto read_some = [&](std::span<const Tuple> some) {
    const Selection selection{[&](const Aliased& root) { return root.among(id, some); },
                              std::ranges::is_permutation(id, plan->key())};
    for (Page page; !page.is_last;) {
      page = read_page({plan}, selection, page.next, detail, begin_page({plan}, detail, SIZE_MAX));
      take(page.documents);
    }
  };
  if (!plan->table().derivation || id != plan->key()) return read_some(ids);
  row_errors_.isolate(plan->table().name, ids, read_some, [&](const Tuple& key, std::string why) {
    std::vector<Document> failed{failed_document(plan, key, std::move(why))};
    take(failed);
  });
}

std::vector<Document> TableReader::sample(const std::shared_ptr<const RoutePlan>& plan, size_t most_rows) {
  const auto began = Clock::now();
  SampleHint& hint = sample_hints_[plan->table().name];
  if (began < hint.empty_until) return {};
  bool is_from_start = hint.start == Cursor{};
  for (size_t pages = 0;; ++pages) {
    Page page = read({plan}, {}, hint.start, Detail::addresses, pages == 0 ? most_rows : SIZE_MAX);
    if (!page.documents.empty()) {
      page.documents.resize(std::min(page.documents.size(), most_rows));
      return std::move(page.documents);
    }
    hint.start = page.is_last ? Cursor{} : page.next;
    if (!page.is_last || !std::exchange(is_from_start, true)) continue;
    if (pages > 2) hint.empty_until = Clock::now() + 10 * (Clock::now() - began);
    return {};
  }
}

}  // namespace tailrace
