#pragma once

#include "lib/base/thread_group.hpp"
#include "lib/engine/jobs/job_context.hpp"

namespace tailrace {

// Goes through one table for a job. If the table is large, it is cut into key ranges, and spare readers work on several
// of them at once, each on a thread of its own. The job's thread reads pages too, and is the only one to call it.
class TableScan {
 public:
  // Does the job's work for the first page of a range.
  using PageWork = std::function<TableReader::Page(const KeyRange&)>;
  // Gives a reader its own PageWork. It is called on that reader's thread.
  using WorkMaker = std::function<PageWork(JobContext&)>;

  // For a job that has other work beside the scan. Without spare readers, its own thread reads in any case.
  enum class Effort { all_readers, spare_readers, one_spare_reader };

  // It takes what it can use of `spare_readers`, and gives them back when it is destroyed.
  TableScan(JobContext& context, std::string target, TableName table, Cursor start, size_t& spare_readers,
            WorkMaker make_work);
  TableScan(const TableScan&) = delete;
  ~TableScan();

  // Works on a page, and returns what all readers have done since the last call. `next` is the place up to which no row
  // is left, so a job that resumes there may repeat a few ranges.
  TableReader::Page step(Effort effort);
  // Gives the spare readers back, with their connections. The next step() takes them again.
  void dismiss_readers();

 private:
  struct Range {
    KeyRange keys;
    bool is_taken = false;
  };
  using Number = uint64_t;

  bool work_on_page(const PageWork& work);
  void note_page(Number number, const KeyRange& keys, const TableReader::Page& page);
  bool cut_range(JobContext& context);
  template <typename Read>
  auto read_or_release(Number number, Read read);
  void hire_readers();
  void run_spare_reader(bool is_first, const std::stop_token& stop);

  JobContext& context_;
  const std::string target_;
  const TableName table_;
  size_t& spare_readers_;
  const WorkMaker make_work_;
  const PageWork own_work_ = make_work_(context_);

  std::mutex mutex_;
  std::map<Number, Range> ranges_;  // What is left, in key order. Only the last may have no end.
  Number last_number_ = 0;
  size_t ranges_wanted_ = 1;
  size_t pages_ = 0;
  std::atomic<size_t> rows_per_page_ = 0;  // As the reader that cut the last range saw it.
  bool is_last_range_short_ = false;
  size_t unreported_rows_ = 0;

  size_t hired_ = 0;
  std::optional<bool> seems_large_;
  std::atomic<Effort> effort_ = Effort::all_readers;
  Wakeup progress_;
  Broadcast news_;  // For the spare readers: there may be work.
  ThreadGroup threads_{progress_};
};

}  // namespace tailrace
