#pragma once

#include "lib/engine/routing/rule_needs.hpp"

namespace tailrace {

// A config's rules, for commands that look at the tables without an engine. The config must outlive it.
struct StandaloneRules {
  explicit StandaloneRules(const Config& config) : layout{config, targets} {}

  Targets targets;
  const Layout layout;
  const RuleNeeds needs{layout};
};

}  // namespace tailrace
