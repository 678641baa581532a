#pragma once

#include "test/harness/sandbox.hpp"
#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

// Writes the sandbox's config, with these rules.
void configure(const Sandbox& box, const std::vector<Selection>& rules);

}  // namespace tailrace::test::hunt
