#pragma once

#include "lib/engine/jobs/job_context.hpp"
#include "lib/engine/jobs/owners.hpp"
#include "lib/sink/ownership.hpp"

namespace tailrace {

// Tells which ids to look at. If it is empty, all are meant.
using IdFilter = std::function<bool(std::string_view id)>;

// Searches an index for *strays*: documents that no row makes. DocumentWriter::recheck is what deletes them.
class Sweep {
 public:
  struct Page {
    std::set<DocumentRef> strays;
    std::set<DocumentRef> rowless;  // The strays whose id the rules can give, but which no row has.
    size_t examined = 0;
    size_t own = 0;       // How many of the examined documents are not another writer's.
    size_t disputed = 0;  // How many have no row here, but may be another writer's.
    bool is_first = false;
    bool is_last = false;
  };

  Sweep(const ReadContext& context, std::string target, Search search = {}, IdFilter is_meant = {});

  // False for a sink that cannot be read.
  bool is_possible() const { return listing_ != nullptr; }
  // Whether tailrace created the index that holds this stray of the last page.
  bool is_in_own_index(const DocumentRef& stray) { return owners_.of(stray).is_made_by_tailrace(); }
  // Call it after DocumentWriter::await_stream(), and only once all earlier writes are delivered.
  Page next();
  // Whether some ids were digests, which cannot be looked up by key.
  bool has_met_digests() const { return has_met_digests_; }
  // Returns a warning if documents were kept because they may belong to a table that cannot be read, or else "".
  std::string unattributed() const;

 private:
  void examine(const std::vector<TableName>& tables, const std::set<DocumentRef>& refs, Page& page);

  const ReadContext context_;
  const std::string target_;
  const IdFilter is_meant_;
  Owners owners_{context_, target_};
  const std::unique_ptr<Listing> listing_;
  std::vector<DocumentRef> unexamined_;
  // Ids that are digests. They are batched, as a search for them reads whole tables.
  std::vector<DocumentRef> digests_;
  bool at_start_ = false;
  bool has_met_digests_ = false;
  bool at_end_ = false;
  uint64_t unattributed_ = 0;
  TableName unreadable_;
};

inline const std::string kMayNotDelete =
    "it has documents whose rows are gone, and tailrace may not delete them by itself";

}  // namespace tailrace
