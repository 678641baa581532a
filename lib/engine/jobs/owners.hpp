#pragma once

#include "lib/engine/jobs/job_context.hpp"
#include "lib/sink/ownership.hpp"

namespace tailrace {

// Tells whose documents a target holds. Each member of a family has its own list of writers, which is read once.
class Owners {
 public:
  Owners(ReadContext context, std::string target) : context_{std::move(context)}, target_{std::move(target)} {}

  const Ownership& of(const DocumentRef& ref) {
    if (const auto found = by_member_.find(ref.member); found != by_member_.end()) return found->second;
    const auto index = context_.indices.find(target_, ref.member);
    const IndexState state = context_.registry.of(target_);
    // A state has no name until its family has a member. It must not take the first writer's documents for its own.
    const std::string writer = state.members && state.writer.empty() ? "unnamed" : state.writer;
    Ownership ownership{index, writer};
    // Sources that enter themselves in a member at once may overwrite each other's entries for a few seconds.
    if (state.members && !state.writer.empty() && ownership.is_shared() && !ownership.lists_us())
      add_own_prefixes(state, ownership);
    return by_member_.emplace(ref.member, std::move(ownership)).first->second;
  }

  void look_again() { by_member_.clear(); }

 private:
  void add_own_prefixes(const IndexState& state, Ownership& ownership) const {
    for (const auto& [table, followed] : state.tables) {
      try {
        for (const auto& plan : context_.reader.plans(target_, table)) {
          // A rule with no prefix enters itself only in the members that it writes to.
          if (const std::string& prefix = plan->document().id_prefix(); !prefix.empty())
            ownership.add_own_prefix(prefix);
        }
      } catch (const Unreadable&) {
        // The documents of such a table are left as they are.
      }
    }
  }

  const ReadContext context_;
  const std::string target_;
  std::map<std::string, Ownership> by_member_;
};

}  // namespace tailrace
