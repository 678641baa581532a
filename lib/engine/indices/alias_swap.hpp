#pragma once

#include "lib/engine/indices/roster.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {

// Puts a generation in the place of the indices behind its alias. Either side may be a single index or a family.
class AliasSwap {
 public:
  // Reads both sides. `rules` are the generation's.
  AliasSwap(IndexClient& client, std::string generation, std::vector<const Rule*> rules, std::stop_token stop);

  // Throws SetupError if the swap would lose something that only --force may give up. `writer` is this state's name.
  void require_replaceable(const std::string& writer, bool force) const;
  // Whether the generation is still made of the indices that `state` records.
  bool is_intact(const IndexState& state) const;

  // Members that are too old to be compared stay where they are, and count on neither side.
  uint64_t count_outgoing() const;
  uint64_t count_incoming() const;

  // Returns the generation that is no longer live, or "" if there is none to go back to.
  std::string perform();

 private:
  bool involves_family() const { return is_family(rules_) || !live_.generation.empty(); }
  bool removes(const IndexInfo& outgoing) const;
  std::vector<const IndexInfo*> outgoing() const;
  boost::json::object shared_aliases() const;
  std::vector<AliasChange> family_changes() const;

  IndexClient& client_;
  const std::string generation_;
  const std::string alias_;
  const std::vector<const Rule*> rules_;
  const std::stop_token stop_;
  Roster live_;
  Roster fresh_;
};

}  // namespace tailrace
