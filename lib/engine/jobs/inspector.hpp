#pragma once

#include "lib/engine/jobs/comparer.hpp"
#include "lib/engine/jobs/sweep.hpp"

namespace tailrace {

// Finds the documents that are wrong, a page at a time, for a verify or an audit.
//
// A mismatch may only be a change that is still on its way. So the read's window stays open until the index has caught
// up with the read. The mismatch counts only if the document is still wrong then, and nobody has written it meanwhile.
class Inspector {
 public:
  struct Policy {
    bool repairs = false;
    bool rewrites_doubtful = false;  // The documents that cannot be compared in full are written again.
  };
  struct Findings {
    std::vector<Report::Sample> wrong;
    std::set<DocumentRef> extras;  // They are among `wrong` too, and are left to the caller to delete.
  };

  Inspector(JobContext& context, std::string target, Policy policy)
      : context_{context}, target_{std::move(target)}, policy_{policy} {}

  // Polls until the index has all that the source had committed at the first call.
  bool has_caught_up();

  // After each of these two, confirm() any suspects before the next. Rows whose ids `is_meant` refuses are passed over.
  TableReader::Page compare(const TableName& table, const Cursor& cursor, size_t most_rows,
                            const IdFilter& is_meant = {});
  // Returns nothing if the sweep has to start again.
  std::optional<Sweep::Page> sweep(Sweep& sweep);

  bool has_suspects() const { return read_ != nullptr; }
  // Call it once has_caught_up(). If the policy says so, it writes the missing and different documents.
  Findings confirm();
  // Call it once the findings are dealt with. Until then, confirm() can be repeated.
  void dismiss_suspects();

  // It has `checked`, `ids_only`, `partly_compared` and `problems`.
  Report& report() { return report_; }

 private:
  using FreshRead = DocumentWriter::FreshRead;

  bool hold(std::unique_ptr<FreshRead> read);
  void rewrite(const std::set<DocumentRef>& refs);
  void look_for_collisions(const std::vector<Comparer::Mismatch>& mismatches);

  JobContext& context_;
  const std::string target_;
  const Policy policy_;
  Comparer comparer_{context_, target_, Comparer::Purpose::reporting};
  std::function<bool()> is_caught_up_;
  std::unique_ptr<FreshRead> read_;  // Open while there are suspects or strays.
  std::vector<Document> suspects_;
  TableName table_;  // Where the rows of the suspects are.
  KeyRange range_;
  std::vector<DocumentRef> strays_;
  Report report_;
};

}  // namespace tailrace
