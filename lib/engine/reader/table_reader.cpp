#include "lib/engine/reader/table_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "lib/engine/reader/embeds.hpp"
#include "lib/engine/reader/unique_keys.hpp"

namespace tailrace {
namespace {

// Pages are sized to hold about this many bytes, and are cut off at four times as many.
constexpr size_t kPageBytes = 2 << 20;
constexpr size_t kLargestPageBytes = 4 * kPageBytes;
constexpr size_t kFirstPageRows = 64;
constexpr size_t kMostPageRows = 5000;
constexpr auto kPatienceLasts = 1h;

Places places_named(const Table& table, const std::vector<std::string>& names) {
  Places places;
  for (const std::string& name : names) {
    const auto place = table.find(name);
    if (!place)
      throw Unreadable{fmt::format("{} has no column {} any more", table.name.text(), name), "it is reconciled"};
    places.push_back(*place);
  }
  return places;
}

// The outer table of a link, with the collations under which the server joins its columns.
Table as_joined(Database& database, Table outer, const Link& link) {
  const Aliased left{database, outer, "t0"};
  const Aliased right{database, *link.table, "t1"};
  for (size_t part = 0; part < link.outer.size(); ++part) {
    Column& column = outer.columns[link.outer[part]];
    if (collation_of(column) == collation_of(link.table->columns[link.inner[part]])) continue;
    column.collation = database.common_collation(left.from() + ", " + right.from(), left.column(link.outer[part]),
                                                 right.column(link.inner[part]));
  }
  return outer;
}

Places columns_to_read(const TableReader::Plans& plans, TableReader::Detail detail) {
  Places places = plans.front()->key();
  for (const auto& plan : plans) {
    places = union_of(union_of(places, plan->address_columns()), detail == TableReader::Detail::documents
                                                                     ? plan->document().needed_columns()
                                                                     : plan->document().object().filter_columns());
  }
  return union_of(places, {});
}

}  // namespace

void Document::put(Actions& actions) const {
  if (!wanted) return;
  if (!fault.empty()) return actions.reject(address(), fault);
  plan->put(address(), actions, [&](Buffer& out) { out.append(body); });
}

TableReader::TableReader(Connector connect, const Layout& layout, std::stop_token stop, BoundHandler on_bound)
    : connect_{std::move(connect)}, layout_{layout}, stop_{std::move(stop)}, on_bound_{std::move(on_bound)} {}

Database& TableReader::database() {
  if (!database_) {
    database_ = connect_(layout_.rules(), stop_);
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
  database_.reset();
  tables_.clear();
  plans_.clear();
  if (waited < timeout_) return false;
  timeout_ = std::min<std::chrono::milliseconds>(timeout_ * 2, 1h);
  timed_out_at_ = Clock::now();
  return true;
}

std::shared_ptr<const Table> TableReader::describe(const TableName& name) {
  if (const auto found = tables_.find(name); found != tables_.end()) return found->second;
  auto table = database().describe(name);
  if (!table) return nullptr;
  return tables_[name] = std::make_shared<const Table>(std::move(*table));
}

TableReader::Plans TableReader::plans(const std::string& target, const TableName& table) {
  if (const auto found = plans_.find({target, table}); found != plans_.end()) return found->second;
  const auto routes = layout_.routes_from(table, target);
  if (routes.empty()) return {};
  if (!describe(table)) {
    throw Unreadable{fmt::format("the table {} is gone, and its documents are left as they are", table.text()),
                     "restore it, remove its rule, or reindex"};
  }
  // Describe the tables first, so that a refusal by the server is not mistaken for a fault of the rule.
  for (const Route& route : routes) {
    for (const TableName& related : route.related()) describe(related);
  }
  const auto find = [&](const TableName& name) { return tables_.contains(name) ? tables_.at(name) : nullptr; };
  Plans plans;
  try {
    for (const Route& route : routes)
      plans.push_back(std::make_shared<RoutePlan>(route, find, layout_.timezone(), Binding::lenient));
  } catch (const SetupError& misfit) {
    throw Unreadable{fmt::format("the documents of {} are not kept up: {}", table.text(), misfit.cause()),
                     misfit.remedy()};
  }
  std::vector<const RoutePlan*> bound;
  for (const auto& plan : plans) bound.push_back(plan.get());
  if (on_bound_) on_bound_(bound);
  return plans_[{target, table}] = plans;
}

TableReader::Page TableReader::read(const Plans& plans, const Condition& condition, const Cursor& cursor, Detail detail,
                                    size_t most_rows, const Lead* lead) {
  if (plans.empty()) return {.is_last = true};
  const Table& table = plans.front()->table();
  Places key = plans.front()->key();
  if (lead != nullptr) key.insert(key.begin(), lead->column);
  const Aliased root{database(), table, "t0", lead != nullptr ? lead->relation : ""};
  const Places places = union_of(columns_to_read(plans, detail), key);
  size_t& page_rows = page_rows_.try_emplace({table.name, detail}, kFirstPageRows).first->second;
  const size_t limit = std::min(page_rows, most_rows);

  Page page{.next = {root.describe_order(key)}};
  std::string where = condition ? condition(root) : "1 = 1";
  if (cursor.order == page.next.order) where += " AND " + root.after(key, cursor.values);
  StoredRows rows{table.columns.size(), places};
  size_t selected = 0;
  const std::string for_cursor = root.cursor_selection(key);
  std::vector<Tuple> cursors;
  database().select(fmt::format("SELECT {}{}{} FROM {} WHERE {} ORDER BY {} LIMIT {}", root.selection(places),
                                for_cursor.empty() ? "" : ", ", for_cursor, root.from(), where, root.order(key), limit),
                    [&](Row row) {
                      ++selected;
                      if (rows.size_bytes() >= kLargestPageBytes) return;
                      rows.add(row.first(places.size()));
                      if (for_cursor.empty()) return;
                      cursors.emplace_back();
                      for (const Cell& cell : row.last(key.size())) cursors.back().emplace_back(cell.text);
                    });
  require_unique_keys(database(), *plans.front(), rows);

  page.rows = make_documents(plans, rows, detail, page.documents);
  page.is_last = page.rows == selected && selected < limit;
  if (page.rows == 0) return {.next = cursor, .is_last = true};
  page.next.values = cursors.empty() ? tuple_of(rows[page.rows - 1], key).value_or(Tuple{}) : cursors[page.rows - 1];
  for (size_t at = 0; lead != nullptr && at < page.rows; ++at) page.leads.emplace_back(rows[at][lead->column].text);
  size_t bytes = 1;
  for (const Document& document : page.documents) bytes += sizeof document + document.body.size();
  bytes = std::max(bytes, rows.size_bytes());
  page_rows = std::clamp<size_t>(page.rows * kPageBytes / bytes, 1, std::min(page_rows * 8, kMostPageRows));
  return page;
}

// Returns how many of the rows it used. It stops early if their documents are large.
size_t TableReader::make_documents(const Plans& plans, StoredRows& rows, Detail detail,
                                   std::vector<Document>& documents) {
  size_t count = rows.size();
  std::vector<std::vector<Embedded>> embedded(plans.size());
  for (size_t number = 0; number < plans.size() && detail == Detail::documents; ++number) {
    while (!plans[number]->embeds().empty() && embedded[number].size() < count) {
      std::vector<Tuple> keys;
      for (size_t at = 0; at < count; ++at) keys.push_back(tuple_of(rows[at], plans[number]->key()).value_or(Tuple{}));
      if (auto results = read_embeds(database(), *plans[number], keys, kLargestPageBytes)) {
        embedded[number] = std::move(*results);
      } else {
        count = std::max<size_t>(count / 4, 1);
      }
    }
  }

  const Embedded nothing;
  documents.reserve(count * plans.size());
  for (size_t at = 0; at < count; ++at) {
    const Row row = rows[at];
    for (size_t number = 0; number < plans.size(); ++number) {
      const RoutePlan& plan = *plans[number];
      const Embedded& embeds = embedded[number].empty() ? nothing : embedded[number][at];
      const Address address = plan.address_of(row, scratch_);
      Document& document =
          documents.emplace_back(Document{plans[number], {std::string{address.id}, std::string{address.routing}}});
      try {
        document.wanted = plan.document().matches(row);
        document.fault = embeds.fault;
        if (!document.wanted || !embeds.fault.empty() || detail == Detail::addresses) continue;
        scratch_.clear();
        plan.document().write_document(row, embeds.members, scratch_);
        document.body = scratch_.view();
      } catch (const BadValue& fault) {
        document.fault = fault.what();
      }
    }
  }
  return count;
}

Condition TableReader::condition_of(const Lookup& lookup, const Table& root, std::vector<Tuple> values) {
  std::vector<Link> links;
  const Table* outer = &root;
  for (const Hop& hop : lookup.hops) {
    Link& link = links.emplace_back(Link{describe(hop.table)});
    if (!link.table) throw Unreadable{fmt::format("the table {} is gone", hop.table.text()), "restore it"};
    for (const auto& [outer_name, inner_name] : hop.on) {
      link.outer.push_back(places_named(*outer, {outer_name}).front());
      link.inner.push_back(places_named(*link.table, {inner_name}).front());
    }
    outer = link.table.get();
  }
  Places places = places_named(*outer, lookup.columns);
  // The rows with these values may be gone, so the values are compared with the other side of their join.
  auto last = std::make_shared<Table>(*outer);
  if (!links.empty() && places.empty()) {
    const Link link = std::move(links.back());
    links.pop_back();
    *last = as_joined(database(), links.empty() ? root : *links.back().table, link);
    places = link.outer;
  }
  if (!links.empty()) links.back().table = last;

  return [this, links, last, places, values = std::move(values)](const Aliased& table) {
    if (links.empty()) return table.redefined(*last).among(places, values);
    std::vector<Aliased> tables;
    std::string from;
    for (const Link& link : links) {
      tables.emplace_back(database(), *link.table, fmt::format("t{}", tables.size() + 1));
      from += tables.size() == 1 ? tables.back().from()
                                 : " " + tables.back().joined_to(tables.end()[-2], link.outer, link.inner);
    }
    return fmt::format("({}) IN (SELECT {} FROM {} WHERE {})", table.columns(links.front().outer),
                       tables.front().columns(links.front().inner), from, tables.back().among(places, values));
  };
}

}  // namespace tailrace
