#pragma once

#include "test/simulation/model/rules.hpp"
#include "test/simulation/process.hpp"

namespace tailrace::simulation {

// Another program has put this document into the index of the shelves, which tailrace did not create.
inline const DocumentRef kForeignDocument{"guest"};

// Holds the indices and the stored checkpoint against the tables. It reports what is wrong to the environment.
class Auditor {
 public:
  // `rules` are those that are in force at any time.
  Auditor(const Servers& servers, const Rules& rules) : servers_{servers}, rules_{rules} {}

  // Promise 1, at any moment: whatever a start from the stored checkpoint would not write again is right already.
  void check() const;
  // Requires that the index has every document that these rules make, apart from dead letters.
  void check_nothing_is_deleted(const View& view, const Rules& rules) const;

  // Whether the checkpoint is at the end of the log, and has no work left for the view. Then check() covers all of
  // its documents, but for those that a held pass has kept.
  bool is_caught_up(const View& view) const;
  bool is_held(const View& view) const;

 private:
  bool describes(const Checkpoint& checkpoint, const View& view) const;
  bool has_changed(const View& view, size_t id, size_t position) const;
  bool is_owed(const Checkpoint& checkpoint, const View& view, size_t id) const;
  void check_document(const Checkpoint& checkpoint, const View& view, size_t id) const;
  const std::string& fingerprint_of(const View& view) const;

  const Servers servers_;
  const Rules& rules_;
  mutable std::map<std::tuple<std::string, Rules::Filter, bool>, std::string> fingerprints_;
};

}  // namespace tailrace::simulation
