#pragma once

#include "lib/engine/jobs/job_context.hpp"

namespace tailrace {

inline const std::string kDirtySubject = "reading changed rows";

// Writes the documents of dirty keys: the new ones from the stream, and those that wait in a backlog. Keys that cannot
// be read go to their target's backlog, unless the whole source is down.
class DirtyWriter {
 public:
  explicit DirtyWriter(JobContext& context) : context_{context} {}
  DirtyWriter(const DirtyWriter&) = delete;
  ~DirtyWriter() { backlogs_.cancel_retries(); }

  // Both return whether they got something done.
  bool write_new();
  bool retry_backlogs();
  // Whether it has work that no wakeup will announce, so that the caller has to poll.
  bool is_waiting() const {
    return !retries_.empty() || !backlogs_.targets().empty() || Clock::now() < not_before_ + 1s;
  }

 private:
  void write_or_defer(const std::string& target, const DirtyKeys& keys);
  void write(const DirtyKeys& keys);
  void write_lookup(const Lookup& lookup, const std::vector<Tuple>& values);
  void begin_retry(const std::string& target);
  void end_retry(const std::string& target, const std::string& owner);
  void report_lost_states(const std::string& target);

  JobContext& context_;
  DirtyQueue& queue_ = context_.dirty;
  Backlogs& backlogs_ = context_.backlogs;
  TableReader& reader_ = context_.reader;
  DocumentWriter& writer_ = context_.writer;

  Backoff backoff_;
  Clock::time_point not_before_;
  struct Retry {
    std::string owner;  // The target itself, or its family.
    Ticket last_action = 0;
  };
  std::map<std::string, Retry> retries_;  // By target, the retries that the sink has yet to answer.
};

}  // namespace tailrace
