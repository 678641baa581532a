#include "lib/engine/jobs/table_scan.hpp"

#include "lib/base/log.hpp"
#include "lib/engine/jobs/attempt.hpp"
#include "lib/engine/jobs/dirty_writer.hpp"

namespace tailrace {
namespace {

// After these, the reader knows how many rows make a page.
constexpr size_t kPagesBeforeCutting = 2;
constexpr size_t kPagesPerRange = 4;
// A helper reads only while the sink is short of work, so that other jobs find room.
constexpr double kFullestForHelpers = 0.25;
// Meanwhile the job's own reader meets the fault, if it is not the helper's alone, and reports it.
constexpr auto kHelpersPauseAfterFailure = 30s;

// The server may limit this user's connections, and changes need theirs first.
bool may_lack_connection(const Health& health) {
  return std::ranges::any_of(health.troubles(), [](const Health::Trouble& trouble) {
    return trouble.subject == kSourceSubject || trouble.subject == kDirtySubject;
  });
}

}  // namespace

TableScan::TableScan(JobContext& context, std::string target, TableName table, Cursor start, size_t& spare_readers,
                     PageWork work)
    : context_{context},
      target_{std::move(target)},
      table_{std::move(table)},
      spare_readers_{spare_readers},
      work_{std::move(work)},
      ranges_{{0, Range{{std::move(start)}}}} {}

TableScan::~TableScan() { dismiss_readers(); }

void TableScan::dismiss_readers() {
  helpers_.stop();
  spare_readers_ += std::exchange(hired_, 0);
}

TableReader::Page TableScan::step() {
  helpers_.check();
  if (!work_on_page(context_)) progress_.wait(20ms, context_.stop);
  may_lack_connection(context_.health) ? dismiss_readers() : hire_readers();
  const std::scoped_lock lock{mutex_};
  return {.rows = std::exchange(unreported_rows_, 0),
          .next = ranges_.empty() ? Cursor{} : ranges_.begin()->second.keys.after,
          .is_last = ranges_.empty()};
}

// Returns false if other readers have taken all the ranges.
bool TableScan::work_on_page(JobContext& context) {
  std::unique_lock lock{mutex_};
  const auto free = std::ranges::find_if(ranges_, [](const auto& range) { return !range.second.is_taken; });
  if (free == ranges_.end()) return false;
  free->second.is_taken = true;
  const auto [number, range] = *free;
  lock.unlock();
  try {
    note_page(number, range.keys, work_(context, range.keys));
  } catch (...) {
    release(number);
    throw;
  }
  cut_ranges(context);
  return true;
}

void TableScan::release(Number number) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = ranges_.find(number); found != ranges_.end()) found->second.is_taken = false;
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

// It follows a page, so the reader's plans are current.
void TableScan::cut_ranges(JobContext& context) {
  std::unique_lock lock{mutex_};
  while (pages_ >= kPagesBeforeCutting && !is_last_range_short_ && !ranges_.empty() &&
         ranges_.size() < ranges_wanted_) {
    auto& [last_number, last] = *ranges_.rbegin();
    if (last.is_taken || last.keys.last) return;
    last.is_taken = true;
    const Number number = last_number;
    const Cursor start = last.keys.after;
    lock.unlock();
    std::optional<Cursor> end;
    try {
      end = context.reader.end_of_pages(context.reader.plans(target_, table_), start, kPagesPerRange);
    } catch (...) {
      release(number);
      throw;
    }
    lock.lock();
    if (!ranges_.contains(number)) return;
    ranges_[number] = {{start, end}};
    if (end) ranges_[++last_number_] = {{*end}};
    is_last_range_short_ = !end;
  }
}

void TableScan::hire_readers() {
  std::unique_lock lock{mutex_};
  // One range for each reader, and the rest of the table.
  const size_t helpers = hired_ + spare_readers_;
  ranges_wanted_ = helpers == 0 ? 1 : helpers + 2;
  const size_t ranges = ranges_.size();
  lock.unlock();
  for (; spare_readers_ > 0 && hired_ + 1 < ranges; --spare_readers_, ++hired_)
    helpers_.start([this](const std::stop_token& stop) { help(stop); });
}

void TableScan::help(const std::stop_token& stop) {
  JobContext context{context_, context_.reader.layout(), Purpose::repair, stop};
  const auto has_worked = [&] {
    throw_if_stopped(stop);
    return context.sink.load().fill < kFullestForHelpers && !context.backlogs.is_parked(target_) &&
           work_on_page(context);
  };
  const auto pause = [&](const std::exception& error) {
    log::debug("one of the readers of {} has failed: {}", table_.text(), error.what());
    context.reader.reset();
    sleep_for(kHelpersPauseAfterFailure, stop);
  };
  for (;; progress_.notify()) attempt([&] { poll_until(has_worked, stop); }, pause);
}

}  // namespace tailrace
