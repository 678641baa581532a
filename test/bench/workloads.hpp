#pragma once

#include <span>
#include <string_view>

#include "test/bench/trial.hpp"

namespace tailrace::bench {

// Rows that several workloads use. They are loaded once.
struct Data {
  std::string_view name;
  void (*load)(Trial&);
};

struct Workload {
  std::string_view name;
  void (*run)(Trial&);
  const Data* data = nullptr;  // Null if it makes its own.
  bool is_main = false;

  // It goes by its own name, by that of its data, and perhaps by "main".
  bool is_called(std::string_view word) const {
    return word == name || (data != nullptr && word == data->name) || (is_main && word == "main");
  }
};

std::span<const Workload> workloads();

void latency(Trial& trial);
void change_during_backfill(Trial& trial);
void idle(Trial& trial);
void logical_replication(Trial& on_mysql);

}  // namespace tailrace::bench
