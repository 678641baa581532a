#include "lib/source/poll/poller.hpp"

#include <fmt/core.h>

#include "lib/source/clauses.hpp"
#include "lib/source/poll/last_value.hpp"

namespace tailrace::polling {
namespace {

// More rows than this are not worth reading again at each poll.
constexpr size_t kMostUnchangedRows = 50'000;
constexpr size_t kMostNullRows = 10'000;
// At the start it is not known which numbers were assigned within the lookback, so this many top rows are watched.
constexpr size_t kRowsWatchedAtFirst = 10'000;

}  // namespace

struct Poller::Pass {
  const Table& table;
  bool sends = true;
  std::optional<Tracking> tracking;
  Tracking::PollResult result;
  size_t unchanged = 0;
};

Poller::Pass Poller::begin_pass(bool sends) {
  Pass pass{scanner_.describe(subscription_), sends};
  if (!subscription_.rule->poll.tracking_column.empty())
    pass.tracking.emplace(*subscription_.rule, pass.table, source_.timezone);
  pass.result.began = source_time(scanner_.database());
  digests_.begin_poll();
  return pass;
}

// Among the tracking values that pass `test`, returns the one at `offset` in descending order.
std::optional<std::string> Poller::value_from_top(const Pass& pass, const std::string& test, size_t offset) const {
  Database& database = scanner_.database();
  const Aliased root{database, pass.table, "t0"};
  const size_t place = pass.tracking->place();
  std::optional<std::string> value;
  const auto from = fmt::format("{0} WHERE {1} {2} ORDER BY {1} DESC", root.from(), root.column(place), test);
  database.select(select_first(database, root.selection({place}), from, 1, offset),
                  [&](Row row) { value = row[0].text; });
  return value;
}

PollCursor Poller::start() {
  Pass pass = begin_pass(false);
  PollCursor cursor{.reconciled_at = pass.result.began};
  if (!pass.tracking) return cursor;
  const Tracking& tracking = *pass.tracking;
  const std::string test = tracking.is_time()
                               ? "<= " + tracking.literal(scanner_.database(), tracking.value_at(pass.result.began))
                               : "IS NOT NULL";
  if (const auto value = value_from_top(pass, test, tracking.waits() ? kRowsWatchedAtFirst : 0))
    tracking.note(*value, pass.result);
  if (tracking.waits()) cursor.after = pass.result.highest;
  tracking.advance(cursor, pass.result);
  // This only records the rows' digests. The job sends the rows, so the first poll need not.
  read_all(pass, cursor, [] {});
  return cursor;
}

bool Poller::poll(PollCursor& cursor, const std::function<void()>& on_progress) {
  Pass pass = begin_pass(true);
  read_all(pass, cursor, on_progress);
  // Only a number in a table is tested. A time does not go back, and a rule's query would have to run in full.
  const bool may_have_fallen = pass.tracking && !pass.tracking->is_time() && subscription_.rule->query.empty() &&
                               pass.result.highest.empty() && !cursor.after.empty();
  return !may_have_fallen ||
         value_from_top(pass, ">= " + pass.tracking->literal(scanner_.database(), cursor.after), 0).has_value();
}

void Poller::read_all(Pass& pass, PollCursor& cursor, const std::function<void()>& on_progress) {
  if (!pass.tracking) {
    read_pages(pass, {}, nullptr, on_progress);
    return digests_.end_poll();
  }
  const Tracking& tracking = *pass.tracking;
  Database& database = scanner_.database();
  const auto tested = [&](const std::string& test) {
    return [&tracking, test](const Aliased& root) { return root.column(tracking.place()) + " " + test; };
  };

  if (tracking.column().nullable && !has_many_nulls_) {
    has_many_nulls_ = value_from_top(pass, "IS NULL", kMostNullRows).has_value();
    if (has_many_nulls_) {
      health_.note(subscription_.index,
                   fmt::format("{} is NULL in over {} rows of {}, so only a reconcile sees such rows; make it NOT NULL",
                               tracking.column().name, kMostNullRows, subscription_.table.text()));
    } else {
      read_pages(pass, tested("IS NULL"), nullptr, on_progress);
    }
  }

  Lead lead{tracking.place()};
  std::string test = "IS NOT NULL";
  if (!cursor.after.empty()) {
    const std::string after = tracking.literal(database, cursor.after);
    test = "> " + after;
    if (!subscription_.rule->query.empty())
      lead.relation = rows_after(database, *subscription_.rule, pass.table, after);
  }
  read_pages(pass, tested(test), &lead, [&] {
    tracking.advance(cursor, pass.result);
    on_progress();
  });
  pass.result.ended = tracking.is_time() ? pass.result.began : source_time(database);
  pass.result.is_complete = true;
  pass.result.has_many_ties = digests_.overflowed() || pass.unchanged > kMostUnchangedRows;
  tracking.advance(cursor, pass.result);
  digests_.end_poll();
  on_progress();
}

void Poller::read_pages(Pass& pass, const Condition& condition, const Lead* lead,
                        const std::function<void()>& after_page) {
  const auto is_known = [&](const Digests::Entry& digest) { return !pass.sends || digests_.knows(digest); };
  for (Cursor place;;) {
    const auto page = scanner_.scan(subscription_, condition, lead, place, is_known);
    for (const Digests::Entry& digest : page.digests) digests_.remember(digest);
    if (pass.sends) pass.unchanged += page.unchanged;
    for (const std::string& value : page.leads) pass.tracking->note(value, pass.result);
    after_page();
    if (page.is_last) return;
    place = page.next;
  }
}

}  // namespace tailrace::polling
