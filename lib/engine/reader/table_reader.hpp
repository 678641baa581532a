#pragma once

#include "lib/base/errors.hpp"
#include "lib/base/wait.hpp"
#include "lib/engine/reader/source_epoch.hpp"
#include "lib/engine/reader/stored_rows.hpp"
#include "lib/engine/routing/route_plan.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// What one rule makes of one row.
struct Document {
  std::shared_ptr<const RoutePlan> plan;
  DocumentRef ref;
  bool wanted = true;  // False if `where` leaves the row out.
  std::string body;
  std::string fault;  // Why the row makes no body.

  Address address() const { return {plan->route().target, ref.id, ref.routing}; }
  // Adds the action that stores or rejects it, if it is wanted.
  void put(Actions& actions) const;
};

// Reads rows as documents in short queries, with the tables' current definitions. Only one thread may use it.
//
// It knows nothing of the stream, so the caller must open an Output::Window, call look_afresh(), and only then read.
class TableReader {
 public:
  using Plans = std::vector<std::shared_ptr<const RoutePlan>>;
  using BoundHandler = std::function<void(const std::vector<const RoutePlan*>&)>;
  enum class Detail { addresses, documents };

  struct Page {
    std::vector<Document> documents;
    size_t rows = 0;
    Cursor next;
    bool is_last = false;
    std::vector<std::string> leads;  // Each row's value in the lead column.
  };

  // `on_bound` is called with new plans before they are used.
  TableReader(Connector connect, const Layout& layout, std::stop_token stop, BoundHandler on_bound = {});

  const Layout& layout() const { return layout_; }

  Database& database();
  // Waits until all that the stream has passed is visible. It first drops the session and the plans if they are from an
  // earlier epoch: the feed may have moved to another server, while the old one still answers.
  void look_afresh(const SourceEpoch& epoch);
  // Closes the session and drops the plans. `waited` is how long the failed work took. If it ran into the time-out,
  // this returns true, and new sessions get a longer time-out for a while.
  bool reset(Clock::duration waited = {});

  // Returns a plan for each rule that sends the table to the target. Throws Unreadable.
  Plans plans(const std::string& target, const TableName& table);
  // Reads a page of the rows after the cursor, in key order. It has at most `most_rows` rows.
  Page read(const Plans& plans, const Condition& condition, const Cursor& cursor, Detail detail,
            size_t most_rows = SIZE_MAX, const Lead* lead = nullptr);
  // Throws Unreadable if the lookup names a table or a column that no longer exists.
  Condition condition_of(const Lookup& lookup, const Table& root, std::vector<Tuple> values);

 private:
  static constexpr auto kUsualTimeout = 25s;

  std::shared_ptr<const Table> describe(const TableName& name);
  size_t make_documents(const Plans& plans, StoredRows& rows, Detail detail, std::vector<Document>& documents);

  const Connector connect_;
  const Layout& layout_;
  const std::stop_token stop_;
  const BoundHandler on_bound_;
  std::unique_ptr<Database> database_;
  std::chrono::milliseconds timeout_ = kUsualTimeout;
  Clock::time_point timed_out_at_;
  uint64_t schema_epoch_ = 0;
  std::map<TableName, std::shared_ptr<const Table>> tables_;
  std::map<std::pair<std::string, TableName>, Plans> plans_;
  std::map<std::pair<TableName, Detail>, size_t> page_rows_;
  Buffer scratch_;
};

}  // namespace tailrace
