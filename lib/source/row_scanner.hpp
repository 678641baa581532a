#pragma once

#include "lib/model/change.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// The engine as a polling source sees it. The source chooses the rows, and the engine reads them and writes their
// documents. A call throws Unreadable if the table is gone or no longer fits its rule.
class RowScanner {
 public:
  // One rule applied to one table.
  struct Subscription {
    const Rule* rule;
    TableName table;
    std::string index;     // The name that the operator knows.
    std::string concrete;  // The index behind that name. It stays the same when a new generation is swapped in.
    size_t number = 0;     // Its position among the subscriptions of that index to this table.
  };

  struct Digest {
    uint64_t id;
    uint64_t content;
  };

  struct Page {
    std::vector<Digest> digests;
    std::vector<std::string> leads;  // Each row's value in the lead column.
    size_t unchanged = 0;
    Cursor next;
    bool is_last = false;
  };

  virtual ~RowScanner() = default;

  // The session that the rows are read on.
  virtual Database& database() = 0;
  // Closes the session. `waited` is how long the last work took: after a time-out, the next session waits longer.
  virtual void disconnect(std::chrono::steady_clock::duration waited) = 0;

  // Call it after Receiver::follow() with the same tables.
  virtual std::vector<Subscription> subscribe(const Catalog& tables) = 0;
  virtual const Table& describe(const Subscription& subscription) = 0;
  // Reads the page after the cursor, and writes the documents of the rows for which `is_known` returns false.
  virtual Page scan(const Subscription& subscription, const Condition& condition, const Lead* lead,
                    const Cursor& cursor, const std::function<bool(const Digest&)>& is_known) = 0;

  // Queues a job that writes all rows, unless one is queued that has not begun.
  virtual void backfill(const Subscription& subscription, const std::string& reason) = 0;
  virtual bool is_backfilling(const Subscription& subscription) const = 0;
  // Queues a reconcile, because the table has changed in a way that polling cannot follow.
  virtual void suspect(const Subscription& subscription, bool may_have_lost_rows, const std::string& reason) = 0;
  // Queues a reconcile, because the rule's `reconcile_every` has passed.
  virtual void reconcile(const Subscription& subscription) = 0;
};

}  // namespace tailrace
