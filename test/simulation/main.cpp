// Runs the seeds in TAILRACE_SIMULATION_SEEDS, and then shows that faults which are built in on purpose are caught.
#include <fmt/core.h>

#include <cstdlib>

#include "lib/base/log.hpp"
#include "test/simulation/world.hpp"

namespace tailrace::simulation {
namespace {

struct Failure {
  uint64_t seed;
  std::string message;

  bool operator==(const Failure&) const = default;
};

std::optional<Failure> first_failure(uint64_t first, uint64_t last, Sabotage sabotage) {
  for (uint64_t seed = first; seed <= last; ++seed) {
    try {
      World{seed, sabotage}.run();
    } catch (const std::exception& error) {
      return Failure{seed, error.what()};
    }
  }
  return std::nullopt;
}

// `seeds` is "7" or "1-5000".
bool promises_hold(const std::string& seeds) {
  const uint64_t first = std::stoull(seeds);
  const uint64_t last = std::stoull(seeds.substr(seeds.find('-') + 1));
  if (const auto failure = first_failure(first, last, Sabotage::none)) {
    fmt::print("FAILED with TAILRACE_SIMULATION_SEEDS={}: {}\n", failure->seed, failure->message);
    return false;
  }
  fmt::print("seeds {} to {} keep the promises\n", first, last);
  return first <= last;
}

// Its seed alone must repeat the failure.
bool is_caught(Sabotage sabotage, std::string_view name, std::string_view promise) {
  const auto failure = first_failure(1, 1000, sabotage);
  if (!failure || !failure->message.starts_with(promise) ||
      failure != first_failure(failure->seed, failure->seed, sabotage)) {
    fmt::print("FAILED: {} was not caught as a breach of {}\n", name, promise);
    return false;
  }
  fmt::print("{} is caught by seed {}\n", name, failure->seed);
  return true;
}

}  // namespace
}  // namespace tailrace::simulation

int main() try {
  using namespace tailrace;
  using namespace simulation;
  log::configure(log::Level::error, log::Format::text);
  const char* seeds = std::getenv("TAILRACE_SIMULATION_SEEDS");
  const bool passed = promises_hold(seeds != nullptr ? seeds : "1-5000") &&
                      is_caught(Sabotage::checkpoint_ignores_sink, "a checkpoint ahead of the sink", "promise 1") &&
                      is_caught(Sabotage::checkpoint_ignores_reader, "a checkpoint ahead of the reader", "promise 1") &&
                      is_caught(Sabotage::reader_ignores_window, "a reader that ignores its window", "promise 1") &&
                      is_caught(Sabotage::no_read_barrier, "a reader that does not wait for commits", "promise 1") &&
                      is_caught(Sabotage::sink_ignores_versions, "a sink that ignores versions", "promise 2");
  return passed ? 0 : 1;
} catch (const std::exception&) {
  std::fputs("TAILRACE_SIMULATION_SEEDS is not a seed or a range such as 1-5000\n", stderr);
  return 2;
}
