#pragma once

#include "lib/sink/index_client.hpp"

namespace tailrace {

// Whose documents an index holds, as far as one state can tell from the index's _meta.
class Ownership {
 public:
  enum class Claim { ours, theirs, disputed };

  Ownership(const std::optional<IndexInfo>& index, const std::string& writer);

  // For a state that writes to the index, but is not listed there.
  void add_own_prefix(std::string prefix) { own_prefixes_.push_back(std::move(prefix)); }
  bool lists_us() const { return !own_prefixes_.empty(); }
  bool is_made_by_tailrace() const { return made_by_tailrace_; }
  bool is_shared() const { return !other_prefixes_.empty(); }
  // If there are several writers, an id belongs to the one with the longest matching prefix.
  Claim claim(std::string_view id) const;

 private:
  bool made_by_tailrace_ = false;
  std::vector<std::string> own_prefixes_;
  std::vector<std::string> other_prefixes_;
};

}  // namespace tailrace
