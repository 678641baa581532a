#include "lib/engine/stream/scanner.hpp"

namespace tailrace {
namespace {

RowScanner::Digest digest_of(const Document& document, std::string_view lead) {
  const std::hash<std::string_view> hash;
  uint64_t content = document.wanted ? 1 : 0;
  for (const auto part : std::initializer_list<std::string_view>{document.body, document.fault, document.ref.routing,
                                                                 document.ref.member, lead})
    content = content * 0x100000001b3 + hash(part);
  return {hash(document.ref.id), content};
}

bool reads_all_of(const Job& job, const TableName& table) {
  return (job.kind == Job::Kind::backfill || job.kind == Job::Kind::reconcile) &&
         std::ranges::count(job.tables, table) > 0;
}

}  // namespace

Scanner::Scanner(TableReader reader, const SourceEpoch& epoch, Sink& sink, Output& output, TransactionBuffer& buffer,
                 PositionTracker& positions, const IndexRegistry& registry, Repairs& repairs, JobQueue& jobs,
                 std::stop_token stop)
    : reader_{std::move(reader)},
      epoch_{epoch},
      sink_{sink},
      output_{output},
      buffer_{buffer},
      positions_{positions},
      registry_{registry},
      repairs_{repairs},
      jobs_{jobs},
      stop_{std::move(stop)} {}

std::vector<RowScanner::Subscription> Scanner::subscribe(const Catalog& tables) {
  reader_.look_afresh(epoch_);
  const IndexStates states = registry_.all();
  std::vector<Subscription> subscriptions;
  for (const auto& [name, table] : tables) {
    std::map<const Target*, size_t> routes_to;
    for (const Route& route : reader_.layout().routes_from(name)) {
      const auto state = states.find(route.target->name);
      if (state == states.end() || !state->second.tables.contains(name)) continue;
      const std::string& concrete = state->second.concrete.empty() ? state->first : state->second.concrete;
      subscriptions.push_back({route.rule, name, state->first, concrete, routes_to[route.target]++});
    }
  }
  return subscriptions;
}

std::shared_ptr<const RoutePlan> Scanner::plan_of(const Subscription& subscription) {
  auto plan = reader_.plans(subscription.index, subscription.table).at(subscription.number);
  reader_.database().set_scope(plan->scope());
  return plan;
}

RowScanner::Page Scanner::scan(const Subscription& subscription, const Condition& condition, const Lead* lead,
                               const Cursor& cursor, const std::function<bool(const Digest&)>& is_known) {
  const auto plan = plan_of(subscription);
  while (true) {
    Output::Window window{output_, *plan->route().target};
    auto read = reader_.read({plan}, condition, cursor, TableReader::Detail::documents, SIZE_MAX, lead);
    Page page{.leads = std::move(read.leads), .next = read.next, .is_last = read.is_last};
    std::vector<const Document*> changed;
    for (const Document& document : read.documents) {
      const size_t row = page.digests.size();
      page.digests.push_back(digest_of(document, page.leads.empty() ? std::string_view{} : page.leads[row]));
      if (!is_known(page.digests.back())) changed.push_back(&document);
    }
    page.unchanged = page.digests.size() - changed.size();
    if (changed.empty() || write(changed, window)) return page;
  }
}

// Returns false if the page has to be read again.
bool Scanner::write(const std::vector<const Document*>& changed, Output::Window& window) {
  positions_.note_change(std::chrono::system_clock::now());
  Actions actions;
  const RoutePlan& plan = *changed.front()->plan;
  for (const Document* document : changed) {
    if (!plan.can_move()) document->put(actions);
  }
  sink_.wait_for_room(stop_);
  if (!output_.submit(actions, window, stop_)) return false;
  // The flush below may wait for the change reader, which must not wait for this window in turn.
  window.watch_only();

  // Recheck an id that a job wrote meanwhile, because that write may be older or newer than this read. Also recheck a
  // row that this rule leaves out, because another rule may want it. In an unconfirmed index, such a row is left to the
  // sweep, because the rule may have changed and not the row.
  // A poll does not tell which member a row was in, so the reader has to look for its old document.
  const std::string& target = plan.route().target->name;
  const bool may_delete = !registry_.is_unconfirmed(target);
  for (const Document* document : changed) {
    if (document->wanted ? !plan.can_move() && !window.saw(document->ref) : !may_delete) continue;
    buffer_.batch().followups.dirty.rechecks[target].insert(
        plan.can_move() ? DocumentRef{document->ref.id, "", plan.anywhere()} : document->ref);
  }
  buffer_.flush();
  return true;
}

void Scanner::backfill(const Subscription& subscription, const std::string& reason) {
  const auto will_read_all = [&](const JobQueue::Entry& entry) {
    return reads_all_of(entry.job, subscription.table) && !entry.begun && entry.job.cursor.values.empty();
  };
  if (!jobs_.any_of(subscription.index, will_read_all))
    repairs_.queue({Job::Kind::backfill, subscription.index, reason, {subscription.table}});
}

bool Scanner::is_backfilling(const Subscription& subscription) const {
  return jobs_.any_of(subscription.index, [&](const JobQueue::Entry& entry) {
    return entry.job.kind == Job::Kind::backfill && reads_all_of(entry.job, subscription.table);
  });
}

void Scanner::suspect(const Subscription& subscription, bool may_have_lost_rows, const std::string& reason) {
  repairs_.queue(reconcile_job(subscription.index, subscription.table, may_have_lost_rows, reason));
}

// The config asks for this reconcile, so it runs even with reconcile = "report".
void Scanner::reconcile(const Subscription& subscription) {
  jobs_.add(reconcile_job(subscription.index, subscription.table, true, "reconcile_every has passed"));
}

}  // namespace tailrace
