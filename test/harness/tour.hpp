#pragma once

#include "test/harness/sandbox.hpp"

namespace tailrace::test {

// Makes tailrace send each kind of request that it has, with these settings for the sink. It sets up its own tables,
// and throws unless every command ends as it should and the index ends up right.
void take_tour(const Sandbox& box, Settings settings, const Launch& launch = {});

}  // namespace tailrace::test
