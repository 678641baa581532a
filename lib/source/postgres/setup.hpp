// The work of the commands `triggers` and `check` on PostgreSQL.
#pragma once

#include <stop_token>

#include "lib/base/errors.hpp"
#include "lib/config/config.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::postgres {

// The SQL that installs everything, whatever is there now.
std::string triggers_sql(const Config& config, const TableNeeds& needs, const std::stop_token& stop);
// Without `force`, it refuses if a publication would include the queue.
void install_triggers(const Config& config, const TableNeeds& needs, bool force, const std::stop_token& stop);
void remove_triggers(const Config& config, const std::stop_token& stop);

// What is wrong with the triggers and their queue.
struct Findings {
  std::vector<SetupError> problems;
  std::optional<SetupError> warning;
};
Findings check_triggers(const Config& config, const TableNeeds& needs, const std::stop_token& stop);

}  // namespace tailrace::postgres
