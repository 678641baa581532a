#pragma once

#include <chrono>

#include "test/hunt/runner.hpp"

namespace tailrace::test::hunt {

struct Finding {
  Script script;
  Result result;
};

// A smaller script that fails in the same way: the smallest that it finds in this time.
Finding shrink(Runner& runner, Finding finding, std::chrono::seconds time);

}  // namespace tailrace::test::hunt
