#pragma once

#include "lib/config/config.hpp"
#include "lib/config/section.hpp"

namespace tailrace::config {

// Reads [audit], if the file has it. `config` has the source and the sinks already.
std::optional<AuditConfig> read_audit(const Section& file, const Config& config);

}  // namespace tailrace::config
