#pragma once

#include <list>

#include "lib/engine/stream/loading.hpp"
#include "lib/engine/stream/transaction_buffer.hpp"

namespace tailrace {

// Writes the rows of one table of a dump. Documents that need more than those rows are left to a reconcile.
class Loader final : public TableLoader {
 public:
  // Adds such reconciles to `later`. Throws SetupError if a rule does not fit the table.
  Loader(const Layout& layout, const Table& table, TransactionBuffer& buffer, LoadingDoubts& later);

  const std::list<RoutePlan>& plans() const { return plans_; }
  void doubt(const RoutePlan& plan, const char* reason);

  const Places& wanted() const override { return wanted_; }
  void add(Row row) override;

 private:
  void write(const RoutePlan& plan, Row row);

  TransactionBuffer& buffer_;
  LoadingDoubts& later_;
  std::list<RoutePlan> plans_;
  std::set<const RoutePlan*> doubted_;
  Places wanted_;
  Buffer scratch_;
  std::vector<Cell> completed_;
};

}  // namespace tailrace
