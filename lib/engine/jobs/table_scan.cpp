#include "lib/engine/jobs/table_scan.hpp"

#include "lib/base/log.hpp"
#include "lib/engine/jobs/attempt.hpp"
#include "lib/engine/jobs/dirty_writer.hpp"

namespace tailrace {
namespace {

// After these, the reader knows how many rows make a page.
constexpr size_t kPagesBeforeCutting = 2;
constexpr size_t kPagesPerRange = 4;
constexpr uint64_t kRowsOfLargeTable = 50'000;
// A spare reader works only while the sink is short of work, so that other jobs find room.
constexpr double kFullestForSpareReaders = 0.25;
// Meanwhile the job's own reader meets the fault, if it is not the spare reader's alone, and reports it.
constexpr auto kPauseAfterFailure = 30s;

// The server may limit this user's connections, and changes need theirs first.
bool may_lack_connection(const Health& health) {
  return std::ranges::any_of(health.troubles(), [](const Health::Trouble& trouble) {
    return trouble.subject == kSourceSubject || trouble.subject == kDirtySubject;
  });
}

}  // namespace

TableScan::TableScan(JobContext& context, std::string target, TableName table, Cursor start, size_t& spare_readers,
                     WorkMaker make_work)
    : context_{context},
      target_{std::move(target)},
      table_{std::move(table)},
      spare_readers_{spare_readers},
      make_work_{std::move(make_work)},
      ranges_{{0, Range{{std::move(start)}}}} {}

TableScan::~TableScan() { dismiss_readers(); }

void TableScan::dismiss_readers() {
  threads_.stop();
  spare_readers_ += std::exchange(hired_, 0);
}

TableReader::Page TableScan::step(Effort effort) {
  if (effort_.exchange(effort) != effort) news_.notify();
  threads_.check();
  const bool may_hire = !may_lack_connection(context_.health);
  if (!may_hire) dismiss_readers();
  // Connecting takes a while, so readers are hired as soon as the table seems large, or has been cut.
  if (spare_readers_ > 0 && !seems_large_) {
    // The first page would drop a session that was opened without this.
    if (!context_.reader.is_of(context_.epoch)) context_.writer.await_stream();
    seems_large_ = context_.reader.database().estimate_rows(table_) >= kRowsOfLargeTable;
  }
  if (may_hire) hire_readers();
  if (effort == Effort::all_readers || hired_ == 0) {
    if (work_on_page(own_work_)) {
      while (may_hire && cut_range(context_)) hire_readers();
    } else {
      progress_.wait(20ms, context_.stop);
    }
  }
  const std::scoped_lock lock{mutex_};
  return {.rows = std::exchange(unreported_rows_, 0),
          .next = ranges_.empty() ? Cursor{} : ranges_.begin()->second.keys.after,
          .is_last = ranges_.empty()};
}

// After a failure, another reader may take the range.
template <typename Read>
auto TableScan::read_or_release(Number number, Read read) try {
  return read();
} catch (...) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = ranges_.find(number); found != ranges_.end()) found->second.is_taken = false;
  throw;
}

// Returns false if other readers have taken all the ranges.
bool TableScan::work_on_page(const PageWork& work) {
  std::unique_lock lock{mutex_};
  const auto free = std::ranges::find_if(ranges_, [](const auto& range) { return !range.second.is_taken; });
  if (free == ranges_.end()) return false;
  free->second.is_taken = true;
  const Number number = free->first;
  const KeyRange keys = free->second.keys;
  lock.unlock();
  note_page(number, keys, read_or_release(number, [&] { return work(keys); }));
  return true;
}

void TableScan::note_page(Number number, const KeyRange& keys, const TableReader::Page& page) {
  const std::scoped_lock lock{mutex_};
  if (!ranges_.contains(number)) return;
  ++pages_;
  unreported_rows_ += page.rows;
  // After an ALTER that changes the order of the rows, the page was the first of the whole table.
  if (!page.next.order.empty() && page.next.order != keys.after.order) {
    ranges_.clear();
    is_last_range_short_ = false;
    if (!page.is_last) ranges_[++last_number_] = {{page.next}};
  } else if (page.is_last) {
    ranges_.erase(number);
  } else {
    ranges_[number] = {{page.next, keys.last}};
  }
}

// Cuts a range off the front of the last one, if more are wanted. Call it after a page, when the reader's plans are
// current.
bool TableScan::cut_range(JobContext& context) {
  std::unique_lock lock{mutex_};
  if (pages_ < kPagesBeforeCutting || is_last_range_short_ || ranges_.empty() || ranges_.size() >= ranges_wanted_)
    return false;
  const Number number = ranges_.rbegin()->first;
  const Range last = ranges_.rbegin()->second;
  if (last.is_taken || last.keys.last) return false;
  ranges_[number].is_taken = true;
  lock.unlock();
  const std::optional<Cursor> end = read_or_release(number, [&] {
    return context.reader.end_of_pages(context.reader.plans(target_, table_), last.keys.after, kPagesPerRange);
  });
  lock.lock();
  if (!ranges_.contains(number)) return false;
  ranges_[number] = {{last.keys.after, end}};
  if (end) ranges_[++last_number_] = {{*end}};
  is_last_range_short_ = !end;
  rows_per_page_ = context.reader.rows_per_page(table_);
  news_.notify();
  return end.has_value();
}

void TableScan::hire_readers() {
  std::unique_lock lock{mutex_};
  // One range for each reader, and the rest of the table.
  const size_t spares = hired_ + spare_readers_;
  ranges_wanted_ = spares == 0 || effort_ == Effort::one_spare_reader ? 1 : spares + 2;
  if (ranges_.size() < 2 && seems_large_ != true) return;
  lock.unlock();
  for (; spare_readers_ > 0; --spare_readers_, ++hired_)
    threads_.start([this, is_first = hired_ == 0](const std::stop_token& stop) { run_spare_reader(is_first, stop); });
}

void TableScan::run_spare_reader(bool is_first, const std::stop_token& stop) {
  JobContext context{context_, context_.reader.layout(), Purpose::repair, stop};
  const PageWork work = make_work_(context);
  const auto has_worked = [&] {
    throw_if_stopped(stop);
    return (is_first || effort_ != Effort::one_spare_reader) && context.sink.load().fill < kFullestForSpareReaders &&
           !context.backlogs.is_parked(target_) && work_on_page(work);
  };
  const auto read_pages = [&] {
    context.writer.await_stream();
    context.reader.plans(target_, table_);
    news_.poll_until([&] { return rows_per_page_ > 0; }, stop);
    for (context.reader.rows_per_page(table_) = rows_per_page_;; progress_.notify()) {
      news_.poll_until(has_worked, stop);
      while (cut_range(context)) {
      }
    }
  };
  const auto pause = [&](const std::exception& error) {
    log::debug("one of the readers of {} has failed: {}", table_.text(), error.what());
    context.reader.reset();
    sleep_for(kPauseAfterFailure, stop);
  };
  while (true) attempt(read_pages, pause);
}

}  // namespace tailrace
