#pragma once

#include "lib/engine/delivery/position_tracker.hpp"
#include "lib/engine/reader/table_reader.hpp"
#include "lib/engine/stream/transaction_buffer.hpp"

namespace tailrace {

// Reads and writes the rows that a polling source chooses. It has its own session, and runs on the feed's thread.
class Scanner final : public RowScanner {
 public:
  Scanner(TableReader reader, const SourceEpoch& epoch, Sink& sink, Output& output, TransactionBuffer& buffer,
          PositionTracker& positions, const IndexRegistry& registry, Repairs& repairs, JobQueue& jobs,
          std::stop_token stop);

  Database& database() override { return reader_.database(); }
  void disconnect(Clock::duration waited) override { reader_.reset(waited); }

  std::vector<Subscription> subscribe(const Catalog& tables) override;
  const Table& describe(const Subscription& subscription) override { return plan_of(subscription)->table(); }
  Page scan(const Subscription& subscription, const Condition& condition, const Lead* lead, const Cursor& cursor,
            const std::function<bool(const Digest&)>& is_known) override;

  void backfill(const Subscription& subscription, const std::string& reason) override;
  bool is_backfilling(const Subscription& subscription) const override;
  void suspect(const Subscription& subscription, bool may_have_lost_rows, const std::string& reason) override;
  void reconcile(const Subscription& subscription) override;

 private:
  std::shared_ptr<const RoutePlan> plan_of(const Subscription& subscription);
  bool write(const std::vector<const Document*>& changed, Output::Window& window);

  TableReader reader_;
  const SourceEpoch& epoch_;
  Sink& sink_;
  Output& output_;
  TransactionBuffer& buffer_;
  PositionTracker& positions_;
  const IndexRegistry& registry_;
  Repairs& repairs_;
  JobQueue& jobs_;
  const std::stop_token stop_;
};

}  // namespace tailrace
