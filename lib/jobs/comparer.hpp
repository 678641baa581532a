#pragma once

#include "lib/jobs/task.hpp"

namespace tailrace {

// Holds documents against what an index has under their ids.
class Comparer {
 public:
  // What to make of a document that is there, but whose content a pipeline or the mapping has had its way with.
  enum class Doubt { mismatches, matches };

  using Mismatch = std::pair<Document, Report::Sample>;

  Comparer(Workbench& bench, std::string target, Doubt doubt)
      : bench_{bench}, target_{std::move(target)}, doubt_{doubt} {}

  bool can_compare(const RoutePlan& plan);
  std::vector<Mismatch> mismatches(std::vector<Document> documents);

 private:
  Workbench& bench_;
  const std::string target_;
  const Doubt doubt_;
  std::optional<bool> source_is_whole_;
  std::set<std::string> vectors_;  // Elasticsearch 9.2 and later do not give these fields back.
};

}  // namespace tailrace
