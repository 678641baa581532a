#pragma once

#include "lib/engine/books.hpp"
#include "lib/engine/reader/table_reader.hpp"
#include "lib/engine/routing/layout.hpp"
#include "lib/source/feed.hpp"

namespace tailrace {

class SinkClient;

// What the reader's thread works with, and the two ways in which it writes beside the stream.
struct JobContext {
  // A read that is safe against the stream: whatever the stream has written before is visible to it, and whatever
  // the stream writes from now on wins over it.
  class Look {
   public:
    Look(JobContext& context, const std::string& target);
    Output::Window window;
  };

  enum class Deletes {
    none,
    unspared,  // Not what may be a dropped table's, or that of a rule which ignores deletes.
    named,     // Those too where another rule can have made them, since a row event has named them.
  };

  // Writes the documents of the next page of rows. Throws Unreadable.
  TableReader::Page rewrite(const std::string& target, const TableName& table, const Lookup* lookup,
                            const std::vector<Tuple>& values, const Cursor& cursor, size_t most_rows = SIZE_MAX);
  // Writes each document again, or deletes it if no rule makes it. Returns how many it left for want of leave.
  size_t recheck(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes);

  const SourceConfig& source;
  TableReader& reader;
  SinkClient* sink;  // Null for a dry run or a file, where nothing can be read back.
  Targets& targets;
  Books& books;
  Output& output;
  Feed& feed;
  std::stop_token stop;
};

// Comes true once the sink has all that was submitted before it was first asked.
class Drain {
 public:
  bool done(Output& output) {
    if (!ticket_) ticket_ = output.submitted();
    return output.delivered() >= *ticket_;
  }

 private:
  std::optional<Ticket> ticket_;
};

// Comes true once the index has every change that the source had committed when this was made, and all the repairs
// that those call for.
class CatchUp {
 public:
  CatchUp(Feed& feed, std::string target, const std::stop_token& stop)
      : fence_{feed.fence(stop)}, target_{std::move(target)} {}

  bool done(Books& books, Output& output);

 private:
  std::function<bool()> fence_;
  std::string target_;
  std::optional<uint64_t> mark_;
  std::optional<JobQueue::Id> last_job_;
  int rounds_of_jobs_ = 2;  // A narrow job may give way to a reconcile.
  Drain drain_;
};

}  // namespace tailrace
