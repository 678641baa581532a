#include "lib/source/poll/poll_schedule.hpp"

#include <fmt/format.h>

#include "lib/base/digest.hpp"
#include "lib/base/log.hpp"
#include "lib/config/schedule.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::polling {
namespace {

constexpr auto kSurveyEvery = 5s;
// For all tables together. A row takes 16 bytes, and twice that during a poll.
constexpr size_t kRowsRemembered = 500'000;

Clock::time_point next_poll(const Poll& poll, Clock::time_point last_began) {
  if (poll.schedule.empty()) return last_began + poll.every;
  const auto now = std::chrono::system_clock::now();
  return Clock::now() + (Schedule{poll.schedule, poll.schedule_timezone}.next_after(now) - now);
}

std::string cursor_key(const Route& route, size_t number, const Table& table, const IndexState& index) {
  const auto place = table.find(route.rule->poll.tracking_column);
  return fmt::format("{}{}/{}", poll_key_prefix(route.target->name, index, route.table), number,
                     place ? table.columns[*place].name + " " + table.columns[*place].sql_type : "");
}

std::string subject_of(const Route& route) {
  return fmt::format("polling {} for {}", route.table.text(), route.target->name);
}

std::string digest_of_columns(const Route& route, const Catalog& tables) {
  auto inputs = route.related();
  inputs.insert(route.table);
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
  return sha256_hex(text).substr(0, 16) + sha256_hex(collations).substr(0, 16);
}

// A checkpoint from before collations were recorded has only the first half.
bool has_same_columns(const std::string& stored, const std::string& digest) {
  return !stored.empty() && digest.starts_with(stored);
}

}  // namespace

PollSchedule::PollSchedule(const Config& config, Intake& intake, Feed::Span span, const std::stop_token& stop)
    : intake_{intake},
      span_{std::move(span)},
      reader_{config, intake.layout(), stop, [&intake, stop](const auto& plans) { intake.prepare(plans, stop); }},
      tools_{config.source.vendor, reader_, intake, stop} {}

void PollSchedule::patiently(const std::function<void()>& work) {
  const auto began = Clock::now();
  try {
    work();
  } catch (const Outage&) {
    reader_.reset(Clock::now() - began >= reader_.timeout());
    surveyed_at_ = {};
    throw;
  }
}

void PollSchedule::open(Binding binding) {
  const Layout& layout = intake_.layout();
  Catalog tables;
  patiently([&] {
    tables = survey(layout, reader_.database(), false);
    if (binding == Binding::lenient) return;
    require_named_tables(layout, tables, intake_.books().roster.all(), reader_.database());
    require_tracking_columns(layout, tables);
  });
  surveyed_at_ = Clock::now();
  const StreamState stored = intake_.books().ledger.latest();
  if (stored.position || !stored.signatures->empty()) {
    intake_.suspect_all("the checkpoint was written in another mode");
  } else if (!span_.clean_run) {
    state_.polls = stored.polls;
  }
  patiently([&] { follow(std::move(tables), binding); });
  for (auto& [key, turn] : turns_) {
    if (!state_.polls.contains(key))
      apart(subject_of(turn.poller.route()), [&, &its = turn, &name = key] { begin(name, its); });
  }
  intake_.publish(state_);
}

void PollSchedule::follow(Catalog tables, Binding binding) {
  intake_.enlist(tables, Intake::Newcomers::fill, binding, tools_.stop);
  reader_.look_afresh(++intake_.books().schema_epoch);
  std::map<std::string, Turn> turns;
  for (const auto& [name, table] : tables) {
    std::map<const Target*, size_t> routes_to;
    for (const Route& route : intake_.layout().routes_from(name)) {
      const IndexState index = intake_.books().roster.of(route.target->name);
      if (!index.tables.contains(name)) continue;
      const std::string key = cursor_key(route, routes_to[route.target]++, *table, index);
      if (const auto cursor = state_.polls.find(key); cursor != state_.polls.end()) {
        const auto columns = digest_of_columns(route, tables);
        if (!has_same_columns(std::exchange(cursor->second.columns, columns), columns)) {
          intake_.books().queue(reconcile_job(route.target->name, name, true,
                                              name.text() + ", or a table that it embeds, has other columns"));
        }
      }
      const Poll& poll = route.rule->poll;
      if (auto known = turns_.extract(key)) {
        turns.insert(std::move(known));
      } else {
        turns.emplace(key, Turn{{tools_, route}, next_poll(poll, Clock::now() - poll.every)});
      }
    }
  }
  for (const auto& [key, gone] : turns_) intake_.health().clear(subject_of(gone.poller.route()));
  turns_ = std::move(turns);
  tables_ = std::move(tables);
  for (auto& [key, turn] : turns_) turn.poller.set_memory(kRowsRemembered / turns_.size());
  std::erase_if(state_.polls, [&](const auto& entry) { return !turns_.contains(entry.first); });
}

void PollSchedule::look_at_tables() {
  Catalog tables = survey(intake_.layout(), reader_.database(), false);
  const auto is_same = [](const auto& one, const auto& other) { return *one.second == *other.second; };
  if (!std::ranges::equal(tables, tables_, is_same)) follow(std::move(tables), Binding::lenient);
  surveyed_at_ = Clock::now();
}

bool PollSchedule::has_job(const Route& route, const std::function<bool(const JobQueue::Entry&)>& suits) const {
  return std::ranges::any_of(intake_.books().board.entries(), [&](const JobQueue::Entry& entry) {
    const Job& job = entry.job;
    return (job.kind == Job::Kind::backfill || job.kind == Job::Kind::reconcile) && job.target == route.target->name &&
           std::ranges::count(job.tables, route.table) > 0 && suits(entry);
  });
}

// The cursor is taken first and all rows are read afterwards, so nothing falls between the two.
void PollSchedule::begin(const std::string& key, Turn& turn) {
  const Route& route = turn.poller.route();
  PollCursor cursor = turn.poller.start();
  cursor.columns = digest_of_columns(route, tables_);
  if (!has_job(route, [](const JobQueue::Entry& entry) { return !entry.begun && entry.job.cursor.values.empty(); })) {
    intake_.books().queue({.kind = Job::Kind::backfill,
                           .target = route.target->name,
                           .reason = "polling starts from the first value",
                           .tables = {route.table}});
  }
  state_.polls[key] = std::move(cursor);
  turn.is_fresh = true;
}

void PollSchedule::take_turn(const std::string& key, Turn& turn, bool is_forced) {
  const Route& route = turn.poller.route();
  if (!state_.polls.contains(key)) begin(key, turn);
  if (std::exchange(turn.is_fresh, false) && !span_.until.empty()) return;
  // A second read of all rows would only hold up the first.
  const auto is_backfill = [](const JobQueue::Entry& entry) { return entry.job.kind == Job::Kind::backfill; };
  if (!is_forced && route.rule->poll.tracking_column.empty() && has_job(route, is_backfill)) return;
  PollCursor& cursor = state_.polls.at(key);
  if (turn.poller.poll(cursor, [&] { intake_.publish(state_); })) return;
  const PollCursor lower = turn.poller.start();
  cursor = {lower.after, lower.highest, lower.highest_at, cursor.reconciled_at, cursor.columns};
  intake_.books().queue(reconcile_job(route.target->name, route.table, false,
                                      fmt::format("the tracking column of {} has gone back", route.table.text())));
}

void PollSchedule::reconcile_if_due(const std::string& key, Turn& turn) {
  const Route& route = turn.poller.route();
  const Clock::duration every = route.rule->poll.reconcile_every;
  if (every == 0s || span_.dry_run || !state_.polls.contains(key) || turn.reconcile_at > Clock::now()) return;
  int64_t& reconciled_at = state_.polls.at(key).reconciled_at;
  const int64_t now = source_time(reader_.database());
  // Only the first one of a run is timed by the last one of another.
  const Clock::duration since =
      turn.reconcile_at ? every : std::chrono::seconds{std::max<int64_t>(now - reconciled_at, 0)};
  turn.reconcile_at = Clock::now() + (since < every ? every - since : every);
  if (since < every) return;
  intake_.books().board.add(reconcile_job(route.target->name, route.table, true, "reconcile_every has passed"));
  reconciled_at = now;
}

void PollSchedule::apart(const std::string& subject, const std::function<void()>& work) try {
  patiently(work);
  intake_.health().clear(subject);
} catch (const Unreadable& fault) {
  // Intake::enlist has seen to it that the index is known to differ.
  log::debug("{}", fault.cause());
} catch (const SetupError& refusal) {
  if (!span_.until.empty() || !intake_.is_open()) throw;
  intake_.health().fail(subject, refusal.what());
  reader_.reset();
}

void PollSchedule::do_round(bool polls_all) {
  if (Clock::now() - surveyed_at_ >= kSurveyEvery) apart("describing the tables", [&] { look_at_tables(); });
  for (auto& [key, turn] : turns_) {
    if (const auto began = Clock::now(); polls_all || turn.poll_at <= began) {
      apart(subject_of(turn.poller.route()), [&, &its = turn, &name = key] { take_turn(name, its, polls_all); });
      turn.poll_at = next_poll(turn.poller.route().rule->poll, began);
    }
    patiently([&, &its = turn, &name = key] { reconcile_if_due(name, its); });
  }
  intake_.publish(state_);
}

Clock::time_point PollSchedule::next_round() const {
  auto next = turns_.empty() ? Clock::now() + kSurveyEvery : Clock::time_point::max();
  for (const auto& [key, turn] : turns_) next = std::min({next, turn.poll_at, turn.reconcile_at.value_or(next)});
  return next;
}

}  // namespace tailrace::polling
