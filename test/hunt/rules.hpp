#pragma once

#include <string>

#include "test/hunt/schema.hpp"

namespace tailrace::test::hunt {

// The lines of `count` random rules, named r1 and so on. Marks the columns that they need.
std::string random_rules(Schema& schema, Random& random, size_t count);

}  // namespace tailrace::test::hunt
