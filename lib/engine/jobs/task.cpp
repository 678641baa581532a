#include "lib/engine/jobs/task.hpp"

#include <fmt/core.h>

#include "lib/base/progress.hpp"

namespace tailrace {
namespace {

// Writes the documents that one change affects, such as all products of a renamed brand.
class FanOut final : public Task {
 public:
  using Task::Task;

  Step step() override try {
    const auto page = writer_.rewrite(job_.lookup, {job_.values.begin(), job_.values.end()}, job_.cursor, most_rows());
    job_.cursor = page.next;
    job_.rows_done += page.rows;
    return page.is_last ? Step::done : Step::more;
  } catch (const Unreadable& fault) {
    context_.repairs.queue(reconcile_instead_of(job_.lookup, fault));
    return Step::done;
  }

 private:
  DocumentWriter writer_ = context_.writer.with(Purpose::refresh);
};

}  // namespace

std::unique_ptr<Task> make_fan_out(const Assignment& assignment) { return std::make_unique<FanOut>(assignment); }

void Task::advance(const std::function<TableReader::Page(const TableName&)>& read_page) {
  const TableName table = job_.tables.front();
  try {
    if (const auto followed = context_.registry.find(job_.target, table)) {
      const auto page = read_page(table);
      job_.cursor = page.next;
      job_.rows_done += page.rows;
      if (!page.is_last) return;
      if (!followed->problem.empty() && (job_.kind == Job::Kind::backfill || job_.kind == Job::Kind::reconcile)) {
        // The table may also have lost rows while it was not followed.
        job_.sweep = true;
        context_.registry.set_problem(job_.target, table, "");
      }
    }
  } catch (const Unreadable& fault) {
    context_.registry.set_problem(job_.target, table, fault.what());
  }
  end_scan();
  job_.tables.erase(job_.tables.begin());
  job_.cursor = {};
}

// Under a throttle, one reader is enough.
TableReader::Page Task::scan(const TableName& table, const TableScan::WorkMaker& make_work, TableScan::Effort effort) {
  if (!scan_)
    scan_.emplace(context_, job_.target, table, job_.cursor, rows_per_second() == 0 ? spare_readers_ : no_readers_,
                  make_work);
  return scan_->step(effort);
}

std::string Report::counts() const {
  return fmt::format("{} checked, {} missing, {} extra, {} different", with_commas(checked), with_commas(missing),
                     with_commas(extra), with_commas(different));
}

}  // namespace tailrace
