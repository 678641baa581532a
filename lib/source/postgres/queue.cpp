#include "lib/source/postgres/queue.hpp"

#include <fmt/format.h>

#include "lib/base/progress.hpp"

namespace tailrace::postgres {
namespace {

constexpr size_t kPageEntries = 2000;
constexpr size_t kMostHeld = 100'000;
// A process that has just ended leaves its session behind for a moment.
constexpr auto kLongestHandover = 2s;
constexpr auto kLongestHealthyWait = 5min;
constexpr uint64_t kMostHealthyEntries = 10'000;

std::string array_of(const std::vector<int64_t>& numbers) { return fmt::format("{{{}}}", fmt::join(numbers, ",")); }

SetupError unreadable(const Refusal& refusal) {
  return {"the queue of changes cannot be read: " + refusal.cause(),
          refusal.is("42501") ? "run the GRANT statements that `tailrace triggers print` shows"
                              : "run `tailrace triggers install`, and connect to the primary"};
}

}  // namespace

Queue::Queue(Connection& connection, const Config& config, std::optional<uint32_t> state,
             const std::stop_token& stop) try
    : connection_{connection}, is_read_only_{!state}, reader_{connection, config} {
  for (const auto deadline = Clock::now() + kLongestHandover; state && !reader_.claim(*state); sleep_for(100ms, stop)) {
    if (Clock::now() > deadline) {
      throw SetupError{"another tailrace, with another state, is reading this database's queue of changes",
                       "stop it, put all rules into one config, or set source.mode = \"poll\" for one of the two"};
    }
  }
  connection_.execute("LISTEN tailrace");
  reader_epoch_ = reader_.epoch();
} catch (const Refusal& refusal) {
  throw unreadable(refusal);
}

void Queue::begin_pass() {
  const auto row =
      connection_.query(fmt::format("SELECT coalesce(max(id), 0), {} FROM {}", reader_.is_ours(), reader_.entries()))
          .at(0);
  if (!is_read_only_ && row.at(1) != "t")
    throw Outage{"the queue of changes was installed anew, or has another reader"};
  cursor_ = floor_;
  pass_end_ = std::stoll(row.at(0));
}

// Returns two SQL arrays: the first and the last ids of the ranges that the pass has yet to read. Held ids are mostly
// adjacent, so there are few ranges.
std::vector<std::string> Queue::unheld_ranges() const {
  std::vector<int64_t> firsts;
  std::vector<int64_t> lasts;
  int64_t next = cursor_ + 1;
  const auto add_run_before = [&](int64_t end) {
    if (next < end) {
      firsts.push_back(next);
      lasts.push_back(end - 1);
    }
    next = end + 1;
  };
  std::for_each(held_.upper_bound(cursor_), held_.upper_bound(pass_end_), add_run_before);
  add_run_before(pass_end_ + 1);
  return {array_of(firsts), array_of(lasts)};
}

void Queue::read_page(const std::function<void()>& on_read, const std::function<void(const Entry&)>& on_entry,
                      const std::function<uint64_t()>& publish) {
  const Rows rows =
      connection_.query(fmt::format("SELECT id, schema_name, table_name, old_keys, new_keys, "
                                    "(extract(epoch FROM clock_timestamp() - changed_at) * 1e6)::int8 "
                                    "FROM unnest($1::int8[], $2::int8[]) run (low, high), LATERAL (SELECT * FROM {1} "
                                    "WHERE id BETWEEN low AND high ORDER BY id LIMIT {0}) entry ORDER BY id LIMIT {0}",
                                    kPageEntries, reader_.entries()),
                        unheld_ranges());
  cursor_ = rows.size() < kPageEntries ? pass_end_ : std::stoll(rows.back().at(0));
  if (rows.empty()) return;
  on_read();
  Page page;
  for (const auto& row : rows) {
    page.ids.push_back(std::stoll(row.at(0)));
    on_entry({{row.at(1), row.at(2)}, row.at(3), row.at(4), std::chrono::microseconds{std::stoll(row.at(5))}});
  }
  page.position = publish();
  held_.insert(page.ids.begin(), page.ids.end());
  pages_.push_back(std::move(page));
  // An observer removes nothing, so to bound its memory it gives up on very late commits.
  while (is_read_only_ && is_full()) {
    floor_ = std::max(floor_, pages_.front().ids.back());
    forget_oldest_page();
  }
}

void Queue::release(uint64_t position) {
  while (!is_read_only_ && !pages_.empty() && pages_.front().position <= position) {
    std::vector<int64_t> ids;
    for (; !pages_.empty() && pages_.front().position <= position && ids.size() < kPageEntries; forget_oldest_page())
      ids.insert(ids.end(), pages_.front().ids.begin(), pages_.front().ids.end());
    reader_.remove(array_of(ids));
  }
}

void Queue::forget_oldest_page() {
  for (const int64_t id : pages_.front().ids) held_.erase(id);
  pages_.pop_front();
}

bool Queue::is_full() const { return held_.size() >= kMostHeld; }

std::optional<SetupError> queue_problem(Connection& connection, const Config& config) try {
  const Rows rows =
      connection.query("SELECT count(*), coalesce(extract(epoch FROM now() - min(changed_at)), 0)::int8 FROM " +
                       QueueReader{connection, config}.entries());
  const uint64_t entries = std::stoull(rows.at(0).at(0));
  const std::chrono::seconds age{std::stoll(rows.at(0).at(1))};
  if (entries < kMostHealthyEntries && age < kLongestHealthyWait) return std::nullopt;
  return SetupError{fmt::format("the queue tailrace.queue is growing: it holds {} changes, the oldest for {} s",
                                with_commas(entries), age.count()),
                    "run `tailrace sync`, or `tailrace triggers remove` if nothing is to read it"};
} catch (const Refusal& refusal) {
  return unreadable(refusal);
} catch (const SetupError& unshared) {
  return unshared;
}

}  // namespace tailrace::postgres
