#pragma once

#include "lib/engine/jobs/task.hpp"

namespace tailrace {

// Compares documents with what an index has under their ids.
class Comparer {
 public:
  enum class Purpose {
    // Any document that may not be what its row makes today is a mismatch, even if only the spelling of a number
    // differs, or if a pipeline or the index hides some of its content.
    rewriting,
    reporting,  // Only a document that is known to mean something else is a mismatch.
  };

  using Mismatch = std::pair<Document, Report::Sample>;
  using OnDoubt = std::function<void(const Document&)>;

  Comparer(JobContext& context, std::string target, Purpose purpose)
      : context_{context}, target_{std::move(target)}, purpose_{purpose} {}

  bool can_compare(const Document& document) { return comparison(document).is_possible(*document.plan); }
  // When reporting, `on_doubt` gets each document that matches only as far as the index shows its values.
  std::vector<Mismatch> mismatches(std::vector<Document> documents, const OnDoubt& on_doubt = {});

 private:
  const Comparison& comparison(const Document& document);
  std::optional<Report::Sample> judge(const Document& document, const StoredDocument& stored, const OnDoubt& on_doubt);

  JobContext& context_;
  const std::string target_;
  const Purpose purpose_;
  std::map<std::string, Comparison> comparisons_;  // By member.
  size_t documents_at_once_ = 64;  // Starts low, because stored documents may be far larger than the new ones.
};

}  // namespace tailrace
