#pragma once

#include "lib/engine/jobs/job_context.hpp"
#include "lib/sink/elastic/stored.hpp"

namespace tailrace {

// Goes through an index for documents that no row makes. It only finds them: JobContext::recheck does the deleting.
class Sweep {
 public:
  struct Page {
    std::set<DocumentRef> strays;
    size_t examined = 0;
    size_t disputed = 0;  // Without a row here, but perhaps another writer's.
    bool is_first = false;
    bool is_last = false;
  };

  Sweep(JobContext& context, std::string target);

  // As of the last page.
  const Ownership& ownership() const { return ownership_; }
  // Call it after a fresh look at the source, and only once all earlier writes are delivered.
  Page next();

 private:
  void examine(const std::vector<DocumentRef>& refs, Page& page);

  JobContext& context_;
  const std::string target_;
  Ownership ownership_{std::nullopt, ""};
  Scroll scroll_;
  std::vector<DocumentRef> unexamined_;
  std::vector<DocumentRef> digests_;  // Each look for these reads whole tables, so they wait for each other.
  bool at_start_ = false;
  bool at_end_ = false;
};

inline const std::string kMayNotDelete =
    "it has documents whose rows are gone, and tailrace may not delete them by itself";

Ownership ownership_of(JobContext& context, const std::string& target);

}  // namespace tailrace
