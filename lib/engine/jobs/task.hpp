#pragma once

#include "lib/engine/jobs/table_scan.hpp"
#include "lib/engine/reader/difference.hpp"

namespace tailrace {

// What a task is constructed with.
struct Assignment {
  JobContext& context;
  const Job& job;
  size_t& spare_readers;  // How many of `source.readers` no job is using.
};

// A running job. It works in short steps, so that one thread can serve many jobs. A step that throws can be repeated.
class Task {
 public:
  enum class Step { more, waiting, done };

  explicit Task(const Assignment& assignment)
      : context_{assignment.context}, job_{assignment.job}, spare_readers_{assignment.spare_readers} {}
  virtual ~Task() = default;

  virtual Step step() = 0;
  // What is left of the job.
  const Job& job() const { return job_; }
  // A text for the log once the job is done.
  virtual std::string summary() const { return {}; }
  // Call it when the job cannot go on for now, so that other jobs get its spare readers.
  void dismiss_readers() {
    if (scan_) scan_->dismiss_readers();
  }
  // The throttle, or zero.
  virtual uint64_t rows_per_second() const { return context_.config.source.max_rows_per_second; }

 protected:
  using Deletes = DocumentWriter::Deletes;

  // Limits a page to a quarter of a second's rows under the throttle.
  size_t most_rows() const { return rows_per_second() == 0 ? SIZE_MAX : (rows_per_second() + 3) / 4; }
  bool is_drained(Drain& drain) const { return drain.done(context_.output, job_.target); }
  // Reads the next page of the job's first table, and moves to the next table after the last page. A table that cannot
  // be read is noted in the registry and skipped.
  void advance(const std::function<TableReader::Page(const TableName&)>& read_page);
  // For `read_page`, if pages may be worked on in any order. The first call for a table keeps `make_work`, and other
  // threads run it, so a task that scans must call end_scan() in its destructor.
  TableReader::Page scan(const TableName& table, const TableScan::WorkMaker& make_work,
                         TableScan::Effort effort = TableScan::Effort::all_readers);
  void end_scan() { scan_.reset(); }

  JobContext& context_;
  Job job_;

 private:
  size_t& spare_readers_;
  size_t no_readers_ = 0;
  std::optional<TableScan> scan_;
};

// What a comparison found.
struct Report {
  struct Sample {
    std::string id;
    std::string kind;  // "missing", "extra" or "different".
    Difference difference;
    std::string member;
  };

  uint64_t checked = 0;
  uint64_t missing = 0;
  uint64_t extra = 0;
  uint64_t different = 0;
  bool ids_only = false;         // The content of some documents could not be compared.
  uint64_t partly_compared = 0;  // Documents in which the index hides or rounds a value.
  std::vector<Sample> samples;
  std::set<std::string> problems;

  bool was_resumed = false;  // The counts lack what was found before that.
  bool is_complete = true;   // False if the index could not be compared at all.

  bool is_clean() const { return missing + extra + different == 0 && problems.empty(); }
  bool is_fully_compared() const { return !ids_only && partly_compared == 0; }
  uint64_t& count_of(const Sample& sample) {
    return sample.kind == "missing" ? missing : sample.kind == "extra" ? extra : different;
  }
  std::string counts() const;
};

std::unique_ptr<Task> make_fan_out(const Assignment& assignment);
std::unique_ptr<Task> make_cascade(const Assignment& assignment);
// Serves backfills too.
std::unique_ptr<Task> make_reconcile(const Assignment& assignment);
// `on_report` is called by the last step.
std::unique_ptr<Task> make_audit(const Assignment& assignment, std::function<void(const Report&)> on_report);
std::unique_ptr<Task> make_verify(const Assignment& assignment, std::function<void(const Report&)> on_report);
std::unique_ptr<Task> make_resync(const Assignment& assignment, std::function<void(const Report&)> on_report);

}  // namespace tailrace
