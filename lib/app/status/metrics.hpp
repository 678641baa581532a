#pragma once

#include "lib/app/status/overview.hpp"

namespace tailrace {

// In Prometheus's text format. docs/operations.md lists the metrics.
std::string to_metrics(const Overview& overview);

}  // namespace tailrace
