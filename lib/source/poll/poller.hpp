#pragma once

#include "lib/base/health.hpp"
#include "lib/source/poll/digests.hpp"
#include "lib/source/poll/tracking.hpp"

namespace tailrace::polling {

// Reads what has changed in one table for one rule, and hands it to the engine.
class Poller {
 public:
  using Subscription = RowScanner::Subscription;

  Poller(Subscription subscription, const SourceConfig& source, RowScanner& scanner, Health& health)
      : subscription_{std::move(subscription)}, source_{source}, scanner_{scanner}, health_{health} {}

  const Subscription& subscription() const { return subscription_; }
  void set_memory(size_t rows) { digests_.set_capacity(rows); }

  // Returns a cursor at the table's end, for use when a job is about to read all rows. Throws Unreadable, like poll().
  PollCursor start();
  // Calls `on_progress` whenever the cursor may have moved. Returns false if all rows are below it, as after a
  // TRUNCATE.
  bool poll(PollCursor& cursor, const std::function<void()>& on_progress);

 private:
  struct Pass;

  Pass begin_pass(bool sends);
  void read_all(Pass& pass, PollCursor& cursor, const std::function<void()>& on_progress);
  void read_pages(Pass& pass, const Condition& condition, const Lead* lead, const std::function<void()>& after_page);

  std::optional<std::string> value_from_top(const Pass& pass, const std::string& test, size_t offset) const;

  const Subscription subscription_;
  const SourceConfig& source_;
  RowScanner& scanner_;
  Health& health_;
  Digests digests_;
  bool has_many_nulls_ = false;
};

}  // namespace tailrace::polling
