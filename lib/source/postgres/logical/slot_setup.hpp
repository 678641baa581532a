// The work of the commands `slot` and `check` on the slot of a config with one sink.
#pragma once

#include <stop_token>

#include "lib/base/errors.hpp"
#include "lib/config/config.hpp"
#include "lib/source/table_needs.hpp"

namespace tailrace::postgres {

// The SQL that install_slot() would run now.
std::string slot_sql(const Config& config, const TableNeeds& needs, const std::stop_token& stop);
void install_slot(const Config& config, const TableNeeds& needs, const std::stop_token& stop);
void remove_slot(const Config& config, const std::stop_token& stop);

struct SlotFindings {
  std::vector<SetupError> problems;
  std::vector<SetupError> warnings;
  std::string retention;  // How much of the log the slot holds back. Empty if there is no slot, or a warning says it.
};
SlotFindings check_slot(const Config& config, const TableNeeds& needs, const std::stop_token& stop);

}  // namespace tailrace::postgres
