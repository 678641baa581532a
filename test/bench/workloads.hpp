#pragma once

#include <span>
#include <string_view>

#include "test/bench/trial.hpp"

namespace tailrace::bench {

struct Workload {
  std::string_view name;
  void (*run)(Trial&);
};

std::span<const Workload> workloads();

void logical_replication(Trial& on_mysql);

}  // namespace tailrace::bench
