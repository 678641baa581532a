#include "lib/engine/stream/stream_receiver.hpp"

#include "lib/engine/stream/loader.hpp"
#include "lib/engine/stream/scanner.hpp"

namespace tailrace {
namespace {

const std::string kRolledBackLate = "a transaction too large to hold back was rolled back";

bool alters_documents(const Router::Use& before, const Router::Use& after, const sql::AlterResult& result) {
  const auto used_before = [&](const std::string& column) { return before.columns.contains(column); };
  const auto used_after = [&](const std::string& column) { return after.columns.contains(column); };
  return (before.plan == nullptr) != (after.plan == nullptr) || before.id != after.id ||
         before.collations != after.collations || std::ranges::any_of(result.dropped, used_before) ||
         std::ranges::any_of(result.changed, used_after) ||
         std::ranges::any_of(result.renamed,
                             [&](const auto& rename) { return used_before(rename.from) || used_after(rename.to); });
}

}  // namespace

class StreamReceiver::Rows final : public TableReceiver {
 public:
  Rows(StreamReceiver& owner, TableRouter& router) : owner_{owner}, router_{router} {}

  const Table& table() const override { return router_.table(); }
  const Places& wanted() const override { return router_.wanted(); }

  void apply(const RowChange& change, Cascades cascades) override {
    if (std::exchange(transaction_, owner_.transaction_) != owner_.transaction_) owner_.touched_.push_back(name_);
    Batch& batch = owner_.buffer_.batch();
    router_.route(change, batch);
    if (cascades == Cascades::unreported) owner_.router_->cascade(router_, change, batch);
    owner_.buffer_.keep_within_bounds();
  }

 private:
  StreamReceiver& owner_;
  TableRouter& router_;
  const std::shared_ptr<const TableName> name_ = std::make_shared<TableName>(router_.table().name);
  uint64_t transaction_ = 0;  // The last one that changed this table.
};

StreamReceiver::StreamReceiver(Parts parts, Layout layout, const std::stop_token& stop)
    : parts_{std::move(parts)},
      layout_{std::move(layout)},
      stop_{stop},
      admission_{layout_,     parts_.registry, parts_.indices, parts_.repairs,
                 parts_.jobs, parts_.backlogs, parts_.health,  stop},
      buffer_{parts_.sink, parts_.output, parts_.dirty, parts_.repairs, parts_.registry, stop},
      prepared_{parts_.positions.latest().prepared},
      router_{std::make_unique<Router>(layout_, Catalog{})} {}

StreamReceiver::~StreamReceiver() = default;

void StreamReceiver::set_server(const std::string& identity) { parts_.indices.set_server(identity); }

// Flushes first, because the jobs that this queues must come after the earlier rows.
void StreamReceiver::follow(const Catalog& today, Newcomers newcomers, Binding binding) {
  buffer_.flush();
  parts_.epoch.advance();
  admission_.follow(today, newcomers, binding);
  if (!std::exchange(is_loading_, false)) return;
  Followups later;
  for (const auto& [table, reason] : loading_.doubts) later.add(reconcile_job(table.first, table.second, true, reason));
  for (Job& job : later.jobs) parts_.repairs.queue(std::move(job));
}

void StreamReceiver::define(Catalog tables) {
  tables_.clear();
  router_ = std::make_unique<Router>(layout_, std::move(tables));
  parts_.epoch.advance();
}

bool StreamReceiver::alter(const sql::AlterResult& result) {
  const TableName& name = result.table.name;
  const auto before = router_->uses_of(name);
  const auto old_router = std::move(router_);  // It owns the plans in `before`.
  Catalog tables = old_router->tables();
  tables[name] = std::make_shared<const Table>(result.table);
  define(std::move(tables));

  bool fit_changed = false;
  const auto after = router_->uses_of(name);
  for (size_t at = 0; at < after.size(); ++at) {
    const Router::Use& use = after[at];
    if (use.plan != nullptr) admission_.prepare({use.plan}, Binding::lenient);
    fit_changed |= (before[at].plan == nullptr) != (use.plan == nullptr);
    if (!alters_documents(before[at], use, result)) continue;
    const bool sweep = use.is_root || may_lose_documents(use.route, *router_->tables().at(use.route.table));
    buffer_.batch().followups.add(reconcile_job(use.route.target->name, use.route.table, sweep,
                                                name.text() + " was altered in a way that changes its documents"));
  }
  return fit_changed;
}

TableReceiver* StreamReceiver::table(const TableName& name) {
  TableRouter* const router = router_->find(name);
  if (router == nullptr) return nullptr;
  auto& rows = tables_[name];
  if (!rows) rows = std::make_unique<Rows>(*this, *router);
  return rows.get();
}

void StreamReceiver::suspect(const TableName& name, Suspicion suspicion, const std::string& reason) {
  Followups found;
  switch (suspicion) {
    case Suspicion::rows: router_->suspect(name, reason, found); break;
    case Suspicion::rows_and_cascades: router_->suspect_with_dependants(name, reason, found); break;
    case Suspicion::unread:
      for (const Route& route : layout_.routes_from(name))
        found.add({Job::Kind::backfill, route.target->name, reason, {name}});
  }
  for (Job& job : found.jobs) {
    std::erase_if(job.tables, [&](const TableName& table) { return !admission_.is_worth_doing(job, table); });
    if (!job.tables.empty()) buffer_.batch().followups.add(std::move(job));
  }
  if (std::ranges::none_of(touched_, [&](const auto& table) { return *table == name; }))
    touched_.push_back(std::make_shared<TableName>(name));
}

void StreamReceiver::suspect_all(const std::string& reason) {
  buffer_.flush();
  for (const auto& [target, state] : parts_.registry.all()) {
    Job job = parts_.repairs.whole_reconcile(target, reason);
    job.from_source = true;
    if (!job.tables.empty()) parts_.repairs.queue(std::move(job));
  }
}

void StreamReceiver::suspect_touched(const std::string& reason) {
  for (const auto& name : std::vector{touched_}) suspect(*name, Suspicion::rows_and_cascades, reason);
}

std::unique_ptr<TableLoader> StreamReceiver::load(const Table& table) {
  LoadingDoubts of_rules;
  if (!is_loading_) {
    // Nothing is forgotten for a table that no rule takes or fits.
    if (Loader{layout_, table, buffer_, of_rules}.plans().empty()) return nullptr;
    if (has_published_) loading_ = Loading::stored_in(position());
    if (loading_.rules != layout_.fingerprint()) start_loading_over();
    is_loading_ = true;
  }
  auto loader = std::make_unique<Loader>(layout_, table, buffer_, loading_.doubts);
  if (loader->plans().empty()) return nullptr;
  for (const RoutePlan& plan : loader->plans()) {
    const std::string& target = plan.route().target->name;
    const IndexState before = parts_.registry.of(target);
    admission_.prepare({&plan}, Binding::strict);
    const IndexState after = parts_.registry.of(target);
    if (looked_at_.insert(target).second && loading_.has_lost(target, before, after)) {
      start_loading_over();
      return load(table);
    }
    const auto index = loading_.indices.try_emplace(target, LoadedIndex{after.uuid, parts_.indices.has_past(target)});
    if (index.first->second.has_past) loader->doubt(plan, "the index was there before the import");
  }
  return loader;
}

// Until all tables are loaded, no position describes the indices, so an empty one is published.
void StreamReceiver::start_loading_over() {
  admission_.start_over();
  prepared_.clear();
  loading_ = {.rules = layout_.fingerprint()};
  publish({});
}

std::unique_ptr<RowScanner> StreamReceiver::scanner() {
  const auto prepare = [this](const auto& plans) { admission_.prepare(plans, Binding::lenient); };
  return std::make_unique<Scanner>(TableReader{parts_.connect, layout_, stop_, prepare}, parts_.epoch, parts_.sink,
                                   parts_.output, buffer_, parts_.positions, parts_.registry, parts_.repairs,
                                   parts_.jobs, stop_);
}

void StreamReceiver::make_up_for_dropped_keys() {
  if (buffer_.has_dropped_keys()) suspect_touched("a large XA transaction was committed");
}

void StreamReceiver::begin(Transaction kind) {
  make_up_for_dropped_keys();
  buffer_.begin(kind);
  touched_.clear();
  ++transaction_;
}

void StreamReceiver::roll_back_to(std::string_view savepoint) {
  if (!buffer_.roll_back_to(savepoint)) suspect_touched(kRolledBackLate);
}

void StreamReceiver::roll_back() {
  if (!buffer_.roll_back()) suspect_touched(kRolledBackLate);
}

void StreamReceiver::prepare(const std::string& id) {
  make_up_for_dropped_keys();
  prepared_[id] =
      std::make_shared<Prepared>(Prepared{layout_.fingerprint(), std::exchange(buffer_.batch().followups, {})});
  buffer_.begin(Transaction::ordinary);
}

void StreamReceiver::resolve(const std::string& id, bool committed) {
  const auto prepared = prepared_.extract(id);
  if (!committed) return;
  if (!prepared || prepared.mapped()->rules != layout_.fingerprint())
    return suspect_all("an XA transaction was committed whose rows were logged before they were followed");
  Followups followups = prepared.mapped()->on_commit;
  buffer_.batch().followups.dirty.absorb(std::move(followups.dirty));
  for (Job& job : followups.jobs) buffer_.batch().followups.add(std::move(job));
}

uint64_t StreamReceiver::publish(SourcePosition position) {
  begin(Transaction::ordinary);
  buffer_.flush();
  has_published_ = true;
  if (is_loading_) position = loading_.added_to(position);
  const uint64_t number = parts_.positions.publish({std::move(position), prepared_});
  parts_.on_publish();
  return number;
}

}  // namespace tailrace
