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
    return by_member_.try_emplace(ref.member, index, writer).first->second;
  }

  void look_again() { by_member_.clear(); }

 private:
  const ReadContext context_;
  const std::string target_;
  std::map<std::string, Ownership> by_member_;
};

}  // namespace tailrace
