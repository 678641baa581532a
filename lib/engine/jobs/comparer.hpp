#pragma once

#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// Compares documents with what an index has under their ids.
class Comparer {
 public:
  // How to count a document that exists but cannot be compared, because a pipeline or the mapping alters its content.
  enum class Doubt { mismatches, matches };

  using Mismatch = std::pair<Document, Report::Sample>;

  Comparer(JobContext& context, std::string target, Doubt doubt)
      : context_{context}, target_{std::move(target)}, doubt_{doubt} {}

  bool can_compare(const RoutePlan& plan) { return comparison().is_possible(plan); }
  std::vector<Mismatch> mismatches(std::vector<Document> documents);

 private:
  const Comparison& comparison();
  std::optional<Report::Sample> judge(const Document& document, const StoredDocument& stored);

  JobContext& context_;
  const std::string target_;
  const Doubt doubt_;
  std::optional<Comparison> comparison_;
  size_t documents_at_once_ = 64;  // Starts low, because stored documents may be far larger than the new ones.
};

}  // namespace tailrace
