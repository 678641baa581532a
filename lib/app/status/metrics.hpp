#pragma once

#include "lib/app/status/status.hpp"

namespace tailrace {

// In Prometheus's text format. docs/operations.md lists the metrics.
std::string to_metrics(const Status& status);

}  // namespace tailrace
