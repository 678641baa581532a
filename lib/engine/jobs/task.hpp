#pragma once

#include "lib/engine/jobs/job_context.hpp"
#include "lib/engine/reader/difference.hpp"

namespace tailrace {

// A running job. It works in short steps, so that one thread can serve many jobs and write live changes in between. A
// step that throws can be repeated.
class Task {
 public:
  enum class Step { more, waiting, done };

  Task(JobContext& context, Job job) : context_{context}, job_{std::move(job)} {}
  virtual ~Task() = default;

  virtual Step step() = 0;
  // What is left of the job.
  const Job& job() const { return job_; }
  // A text for the log once the job is done.
  virtual std::string summary() const { return {}; }

 protected:
  using Deletes = DocumentWriter::Deletes;

  // Limits a page to a quarter of a second's rows at max_rows_per_second.
  size_t most_rows() const {
    return context_.source.max_rows_per_second == 0 ? SIZE_MAX : (context_.source.max_rows_per_second + 3) / 4;
  }
  // Reads the next page of the job's first table, and moves to the next table after the last page. A table that cannot
  // be read is noted in the registry and skipped.
  void advance(const std::function<TableReader::Page(const TableName&)>& read_page);

  JobContext& context_;
  Job job_;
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

  bool is_complete = true;  // False if the index could not be compared at all.

  bool is_clean() const { return missing + extra + different == 0 && problems.empty(); }
  std::string counts() const;
};

std::unique_ptr<Task> make_fan_out(JobContext& context, Job job);
std::unique_ptr<Task> make_cascade(JobContext& context, Job job);
// Serves backfills too.
std::unique_ptr<Task> make_reconcile(JobContext& context, Job job);
// `on_report` is called by the last step.
std::unique_ptr<Task> make_verify(JobContext& context, Job job, CatchUp& catch_up,
                                  std::function<void(const Report&)> on_report);
std::unique_ptr<Task> make_resync(JobContext& context, Job job, std::function<void(const Report&)> on_report);

}  // namespace tailrace
