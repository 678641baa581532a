#pragma once

#include "test/harness/sandbox.hpp"
#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

// Writes the sandbox's config, with the scenario's rules.
void configure(const Sandbox& box, const Scenario& scenario);

}  // namespace tailrace::test::hunt
