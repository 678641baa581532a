// A mistake in the config must not destroy documents. So after an edit, a sweep first counts what it would delete.
#pragma once

#include "lib/engine/jobs/sweep.hpp"

namespace tailrace {

// If `to_delete` of the index's `total` documents are too many to delete, returns a phrase that says so.
std::optional<std::string> excess_of_deletes(const std::vector<const Rule*>& rules, uint64_t to_delete, uint64_t total);

// Decides whether the sweep of an unconfirmed index may go ahead.
class DeleteGuard {
 public:
  enum class Verdict { counting, allowed, held };

  DeleteGuard(JobContext& context, std::string target)
      : context_{context}, target_{target}, sweep_{context, std::move(target)} {}

  // Counts one more page. It records a hold in the registry.
  Verdict step();

 private:
  JobContext& context_;
  const std::string target_;
  Sweep sweep_;
  Verdict verdict_ = Verdict::counting;
  uint64_t to_delete_ = 0;
  uint64_t total_ = 0;
};

}  // namespace tailrace
