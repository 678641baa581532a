#include "lib/source/postgres/notify_feed.hpp"

#include <boost/json/parse.hpp>

#include "lib/base/log.hpp"
#include "lib/source/postgres/definitions.hpp"
#include "lib/source/postgres/queue.hpp"

namespace tailrace::postgres {
namespace {

// The queue and the definitions are read this often even with no notification, which also tests the connection.
constexpr auto kLookEvery = 1s;
constexpr auto kTick = 20ms;

// A row of which only the recorded columns are known.
class ThinRow {
 public:
  ThinRow(const Table& table, std::string_view keys) {
    if (keys.empty()) return;
    keys_ = boost::json::parse(keys, {}, {.allow_invalid_utf8 = true}).as_object();
    cells_.resize(table.columns.size());
    for (const auto& [name, value] : keys_) {
      const auto column = std::ranges::find(table.columns, std::string_view{name}, &Column::name);
      if (column == table.columns.end()) continue;
      cells_[column - table.columns.begin()] =
          value.is_string() ? Cell::of(spell_as_cell(*column, value.get_string(), scratch_.emplace_back()))
                            : Cell::null();
    }
  }

  Row cells() const { return cells_; }

 private:
  boost::json::object keys_;
  std::vector<Buffer> scratch_;
  std::vector<Cell> cells_;
};

void hand_over(const Queue::Entry& entry, Receiver& receiver) {
  TableReceiver* const table = receiver.table(entry.table);
  if (table == nullptr) return;
  if (entry.old_keys.empty() && entry.new_keys.empty()) {
    return receiver.suspect(
        entry.table, Receiver::Suspicion::rows,
        fmt::format("{} was truncated, or lacks a column that its triggers record", entry.table.text()));
  }
  const ThinRow before{table->table(), entry.old_keys};
  const ThinRow after{table->table(), entry.new_keys};
  table->apply({before.cells(), after.cells(), [](size_t) { return true; }}, TableReceiver::Cascades::reported);
}

void take_page(Queue& queue, const Definitions& definitions, WalMarker& marker, Receiver& receiver) {
  receiver.begin(Receiver::Transaction::unordered);
  queue.read_page([&] { marker.include_all(); },
                  [&](const Queue::Entry& entry) {
                    receiver.note_commit_time(std::chrono::system_clock::now() - entry.age);
                    hand_over(entry, receiver);
                  },
                  [&] { return receiver.publish(definitions.position()); });
}

class NotifyFeed final : public Feed {
 public:
  NotifyFeed(const Config& config, const Span& span, Health& health)
      : config_{config}, source_{config.source}, health_{health}, dry_run_{span.dry_run}, ends_{!span.until.empty()} {
    if (!span.from.empty())
      throw SetupError{"--from needs a binlog", "leave it out: PostgreSQL's queue holds what is not yet delivered"};
    if (ends_ && span.until != "end") throw SetupError{"PostgreSQL's queue has no positions", "give --until end"};
  }

  void run(Receiver& receiver, const std::stop_token& stop) override {
    Session session{source_, stop};
    receiver.read_only_from(session.identity());
    if (!dry_run_) session.allow_writes();
    Queue queue{session.connection(), config_, dry_run_ ? std::nullopt : std::optional{receiver.state_id()}, stop};
    WalMarker marker{read_mark_, source_, session.connection()};
    Definitions definitions{session, receiver, marker, health_, queue.reader_epoch(), opened_};
    if (!std::exchange(opened_, true)) log::info("following the queue of changes at {}", source_.address());

    for (Clock::time_point next_look;;) {
      const uint64_t fences = fences_set_;
      if (Clock::now() >= next_look || fences != fences_passed_) {
        definitions.refresh();
        next_look = Clock::now() + kLookEvery;
      }
      take_pass(queue, definitions, marker, receiver, stop);
      fences_passed_ = fences;
      // The short time-out starts only after a pass, so that a slow server gets more time on the next connection.
      session.set_timeout(kShortTimeout);
      if (ends_) break;
      do {
        queue.release(receiver.saved());
      } while (!session.connection().await_notification(kTick) && Clock::now() < next_look && fences == fences_set_);
    }
    fences_passed_ = UINT64_MAX;
    if (!dry_run_) release_until([&] { return !queue.holds_any(); }, queue, receiver, stop);
  }

  std::function<bool()> fence(const std::stop_token& /*stop*/) override {
    return [this, number = ++fences_set_] { return fences_passed_ >= number; };
  }

 private:
  // An entry is removed only once a checkpoint covers its page. That checkpoint holds any job or dead letter that the
  // entry caused.
  static void release_until(auto&& is_enough, Queue& queue, Receiver& receiver, const std::stop_token& stop) {
    poll_until(
        [&] {
          queue.release(receiver.saved());
          return is_enough();
        },
        stop);
  }

  void take_pass(Queue& queue, Definitions& definitions, WalMarker& marker, Receiver& receiver,
                 const std::stop_token& stop) {
    queue.begin_pass();
    health_.clear(kSourceSubject);
    while (queue.is_in_pass()) {
      release_until([&] { return !queue.is_full(); }, queue, receiver, stop);
      take_page(queue, definitions, marker, receiver);
    }
  }

  const Config& config_;
  const SourceConfig& source_;
  Health& health_;
  const bool dry_run_;
  const bool ends_;
  bool opened_ = false;
  // A fence is passed once a pass that began after the fence was set has finished.
  std::atomic<uint64_t> fences_set_ = 0;
  std::atomic<uint64_t> fences_passed_ = 0;
};

}  // namespace

std::unique_ptr<Feed> open_notify_feed(const Config& config, const Feed::Span& span, Health& health) {
  return std::make_unique<NotifyFeed>(config, span, health);
}

}  // namespace tailrace::postgres
