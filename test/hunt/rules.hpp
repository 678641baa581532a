#pragma once

#include <string>

#include "test/hunt/fragments.hpp"

namespace tailrace::test::hunt {

// The lines of `count` random rules, named r1 and so on. Marks the columns that they need. With
// `fragments`, the rules have SQL, and the statements that create their views come first.
std::string random_rules(Schema& schema, Random& random, size_t count, Fragments* fragments);

}  // namespace tailrace::test::hunt
