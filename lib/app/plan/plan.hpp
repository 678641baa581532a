// Says what a config would do to each index of one sink.
#pragma once

#include <boost/json/value.hpp>
#include <stop_token>

#include "lib/config/config.hpp"

namespace tailrace::plan {

// One document, which never has a value of a column that a rule leaves out. Null means that there is none.
struct Sample {
  std::string id;
  std::string member;
  boost::json::value before;
  boost::json::value after;
  std::string fault;  // Why the row makes no document.
};

struct IndexPlan {
  std::string action = "none";  // Or "backfill", "reconcile" or "reindex".
  std::vector<std::string> reasons;
  uint64_t rows = 0;  // The server's estimate of those to be read.
  std::string held;   // Why the pass would delete nothing.
  std::vector<Sample> samples;
};

// It only reads, and need not own the state. If a service `is_running`, the jobs that it has already are no action.
std::map<std::string, IndexPlan> make_plan(const Config& config, bool is_running, const std::stop_token& stop);

}  // namespace tailrace::plan
