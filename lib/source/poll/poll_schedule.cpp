#include "lib/source/poll/poll_schedule.hpp"

#include <fmt/format.h>

#include "lib/base/digest.hpp"
#include "lib/base/log.hpp"
#include "lib/config/schedule.hpp"
#include "lib/source/poll/last_value.hpp"
#include "lib/source/survey.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace::polling {
namespace {

using Subscription = RowScanner::Subscription;

constexpr auto kSurveyEvery = 5s;
// The limit for all tables together. A row takes 16 bytes, and twice that during a poll.
constexpr size_t kRowsRemembered = 500'000;

Clock::time_point next_poll(const Poll& poll, Clock::time_point last_began) {
  if (poll.schedule.empty()) return last_began + poll.every;
  const auto now = std::chrono::system_clock::now();
  return Clock::now() + (Schedule{poll.schedule, poll.schedule_timezone}.next_after(now) - now);
}

std::string cursor_key(const Subscription& subscription, const Table& table) {
  const auto place = table.find(subscription.rule->poll.tracking_column);
  return fmt::format("{}{}/{}", cursor_key_prefix(subscription.concrete, subscription.table), subscription.number,
                     place ? table.columns[*place].name + " " + table.columns[*place].sql_type : "");
}

std::string subject_of(const Subscription& subscription) {
  return fmt::format("polling {} for {}", subscription.table.text(), subscription.index);
}

std::string digest_of_columns(const Subscription& subscription, const Catalog& tables) {
  auto inputs = related_tables(*subscription.rule, subscription.table);
  inputs.insert(subscription.table);
  std::string text;
  std::string collations;
  for (const auto& input : inputs) {
    if (!tables.contains(input)) continue;
    for (const Column& column : tables.at(input)->columns) {
      text += fmt::format("{} {} {} {} {} {} {} {}\n", input.text(), column.name, column.sql_type, column.length,
                          column.scale, column.is_unsigned, column.charset, fmt::join(column.labels, ","));
      collations += column.collation + "\n";
    }
  }
  std::string versions;
  inputs_of(*subscription.rule, subscription.table, [&](const TableName& name) {
    auto table = finder_of(tables)(name);
    if (table && table->derivation) versions += table->derivation->version;
    return table;
  });
  return sha256_hex(text).substr(0, 16) + sha256_hex(collations).substr(0, 16) + versions;
}

// A checkpoint of format 1 has only the first part of the digest.
bool has_same_columns(const std::string& stored, const std::string& digest) {
  return !stored.empty() && digest.starts_with(stored);
}

}  // namespace

PollSchedule::PollSchedule(const SourceConfig& source, Receiver& receiver, Health& health, Feed::Span span)
    : source_{source}, receiver_{receiver}, health_{health}, span_{std::move(span)}, scanner_{receiver.scanner()} {}

void PollSchedule::publish() {
  receiver_.publish(SourcePosition{state_});
  is_open_ = true;
}

void PollSchedule::disconnect_on_outage(const std::function<void()>& work) {
  const auto began = Clock::now();
  try {
    work();
  } catch (const Outage&) {
    scanner_->disconnect(Clock::now() - began);
    surveyed_at_ = {};
    throw;
  }
}

void PollSchedule::open(Binding binding) {
  const TableNeeds& needs = receiver_.needs();
  Catalog tables;
  disconnect_on_outage([&] {
    tables = survey(needs, scanner_->database(), false);
    if (binding == Binding::lenient) return;
    require_named_tables(needs, tables, receiver_.followed(), scanner_->database());
    require_tracking_columns(needs, tables, source_.timezone);
    for (const Rule* rule : needs.rules()) {
      if (const auto doubt = doubt_about_query(*rule, scanner_->database().dialect()))
        log::warning("{}", doubt->what());
    }
  });
  surveyed_at_ = Clock::now();
  if (const SourcePosition stored = receiver_.position(); stored.is_of_another_kind_than<PollPosition>()) {
    receiver_.suspect_all("the checkpoint was written in another mode");
  } else if (!span_.clean_run) {
    state_ = stored.as<PollPosition>();
  }
  disconnect_on_outage([&] { follow(std::move(tables), binding); });
  for (auto& [key, turn] : turns_) {
    if (!state_.cursors.contains(key))
      isolate(subject_of(turn.poller.subscription()), "", [&, &its = turn, &name = key] { begin(name, its); });
  }
  publish();
}

void PollSchedule::follow(Catalog tables, Binding binding) {
  receiver_.follow(tables, Receiver::Newcomers::fill, binding);
  std::map<std::string, Turn> turns;
  for (const Subscription& subscription : scanner_->subscribe(tables)) {
    const std::string key = cursor_key(subscription, *tables.at(subscription.table));
    if (const auto cursor = state_.cursors.find(key); cursor != state_.cursors.end()) {
      const auto columns = digest_of_columns(subscription, tables);
      if (!has_same_columns(std::exchange(cursor->second.columns, columns), columns))
        scanner_->suspect(subscription, true,
                          subscription.table.text() + ", or a table or view that it reads, has changed");
    }
    const Poll& poll = subscription.rule->poll;
    if (auto known = turns_.extract(key)) {
      turns.insert(std::move(known));
    } else {
      turns.emplace(key, Turn{{subscription, source_, *scanner_, health_}, next_poll(poll, Clock::now() - poll.every)});
    }
  }
  for (const auto& [key, gone] : turns_) health_.clear(subject_of(gone.poller.subscription()));
  turns_ = std::move(turns);
  tables_ = std::move(tables);
  for (auto& [key, turn] : turns_) turn.poller.set_memory(kRowsRemembered / turns_.size());
  std::erase_if(state_.cursors, [&](const auto& entry) { return !turns_.contains(entry.first); });
}

void PollSchedule::look_at_tables() {
  Catalog tables = survey(receiver_.needs(), scanner_->database(), false);
  if (!is_same(tables, tables_)) follow(std::move(tables), Binding::lenient);
  surveyed_at_ = Clock::now();
}

// The cursor is taken first and all rows are read afterwards, so nothing falls between the two.
void PollSchedule::begin(const std::string& key, Turn& turn) {
  const Subscription& subscription = turn.poller.subscription();
  PollCursor cursor = turn.poller.start();
  cursor.columns = digest_of_columns(subscription, tables_);
  scanner_->backfill(subscription, "polling starts from the first value");
  state_.cursors[key] = std::move(cursor);
  turn.is_fresh = true;
}

void PollSchedule::take_turn(const std::string& key, Turn& turn, bool is_forced) {
  const Subscription& subscription = turn.poller.subscription();
  if (!state_.cursors.contains(key)) begin(key, turn);
  if (std::exchange(turn.is_fresh, false) && !span_.until.empty()) return;
  // Without a tracking column, a poll reads all rows, which would only slow down the backfill.
  if (!is_forced && subscription.rule->poll.tracking_column.empty() && scanner_->is_backfilling(subscription)) return;
  PollCursor& cursor = state_.cursors.at(key);
  if (turn.poller.poll(cursor, [&] { publish(); })) return;
  const PollCursor lower = turn.poller.start();
  cursor = {lower.after, lower.highest, lower.highest_at, cursor.reconciled_at, cursor.columns};
  scanner_->suspect(subscription, false,
                    fmt::format("the tracking column of {} has gone back", subscription.table.text()));
}

void PollSchedule::reconcile_if_due(const std::string& key, Turn& turn) {
  const Subscription& subscription = turn.poller.subscription();
  const Clock::duration every = subscription.rule->poll.reconcile_every;
  if (every == 0s || span_.dry_run || !state_.cursors.contains(key) || turn.reconcile_at > Clock::now()) return;
  int64_t& reconciled_at = state_.cursors.at(key).reconciled_at;
  const int64_t now = source_time(scanner_->database());
  // Only a run's first reconcile is timed from the stored time of the previous one.
  const Clock::duration since =
      turn.reconcile_at ? every : std::chrono::seconds{std::max<int64_t>(now - reconciled_at, 0)};
  turn.reconcile_at = Clock::now() + (since < every ? every - since : every);
  if (since < every) return;
  scanner_->reconcile(subscription);
  reconciled_at = now;
}

bool PollSchedule::isolate(const std::string& subject, const std::string& index,
                           const std::function<void()>& work) try {
  disconnect_on_outage(work);
  health_.clear(subject);
  return true;
} catch (const Unreadable& fault) {
  // Receiver::follow has already recorded that the index differs.
  log::debug("{}", fault.cause());
  return true;
} catch (const SetupError& refusal) {
  if (!is_open_) throw;
  health_.fail(subject, refusal, index);
  disconnect();
  return true;
} catch (const Outage& outage) {
  if (!is_open_ || index.empty()) throw;
  disconnect_on_outage([&] { source_time(scanner_->database()); });  // This throws if the whole source is down.
  health_.fail(subject, outage, index);
  return false;
}

bool PollSchedule::do_round(bool polls_all) {
  if (Clock::now() - surveyed_at_ >= kSurveyEvery) isolate("describing the tables", "", [&] { look_at_tables(); });
  bool is_complete = true;
  for (auto& [key, turn] : turns_) {
    const Subscription& subscription = turn.poller.subscription();
    if (const auto began = Clock::now(); polls_all || turn.poll_at <= began) {
      is_complete &= isolate(subject_of(subscription), subscription.index,
                             [&, &its = turn, &name = key] { take_turn(name, its, polls_all); });
      turn.poll_at = next_poll(subscription.rule->poll, began);
    }
    disconnect_on_outage([&, &its = turn, &name = key] { reconcile_if_due(name, its); });
  }
  publish();
  return is_complete;
}

Clock::time_point PollSchedule::next_round() const {
  auto next = turns_.empty() ? Clock::now() + kSurveyEvery : Clock::time_point::max();
  for (const auto& [key, turn] : turns_) next = std::min({next, turn.poll_at, turn.reconcile_at.value_or(next)});
  return next;
}

}  // namespace tailrace::polling
