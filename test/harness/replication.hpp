#pragma once

#include "test/harness/sandbox.hpp"

namespace tailrace::test {

// Makes the server a replica of the sandbox's source, by GTID.
void replicate(const Sandbox& box, const Mysql& replica);

}  // namespace tailrace::test
