// Runs the seeds in TAILRACE_SIMULATION_SEEDS. By default it runs its own, and shows that planted faults are caught.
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

struct PlantedFault {
  Sabotage sabotage;
  std::string_view name;
  std::string_view promise;
};

constexpr std::array kPlantedFaults{
    PlantedFault{Sabotage::sink_acknowledges_early, "a sink that acknowledges early", "promise 1"},
    PlantedFault{Sabotage::sink_loses_returned_actions, "a sink that loses what it should give back", "promise 1"},
    PlantedFault{Sabotage::feed_publishes_early, "a feed that publishes early", "promise 1"},
    PlantedFault{Sabotage::feed_hides_truncate, "a feed that hides a TRUNCATE", "promise 1"},
    PlantedFault{Sabotage::no_read_barrier, "a read that does not wait for commits", "promise 1"},
    PlantedFault{Sabotage::state_loses_jobs, "a state that loses its jobs", "promise 1"},
    PlantedFault{Sabotage::cluster_ignores_versions, "a cluster that ignores versions", "promise 2"},
};

// The default seeds must bring about each of these.
constexpr std::array kSituations{"a reindex",
                                 "a failed reindex",
                                 "an aborted reindex",
                                 "a held pass",
                                 "a later swap",
                                 "a rollback",
                                 "a pause",
                                 "a dead letter",
                                 "a stored XA transaction",
                                 "an overflowed backlog",
                                 "a parked delete in a foreign index"};

constexpr uint64_t kDefaultSeeds = 500;
constexpr size_t kMostFailuresShown = 10;

std::optional<Failure> failure_of(uint64_t seed, Sabotage sabotage, Coverage& coverage) try {
  World{seed, sabotage, coverage}.run();
  return std::nullopt;
} catch (const std::exception& error) {
  return Failure{seed, error.what()};
}

bool promises_hold(uint64_t first, uint64_t last, Coverage& coverage) {
  size_t failures = 0;
  for (uint64_t seed = first; seed <= last && failures < kMostFailuresShown; ++seed) {
    const auto failure = failure_of(seed, Sabotage::none, coverage);
    if (!failure) continue;
    ++failures;
    fmt::print("FAILED with TAILRACE_SIMULATION_SEEDS={}: {}\n", seed, failure->message);
    std::fflush(stdout);
  }
  if (failures == 0) fmt::print("seeds {} to {} keep the promises\n", first, last);
  return failures == 0 && first <= last;
}

bool covers_all(const Coverage& coverage) {
  return std::ranges::all_of(kSituations, [&](const char* situation) {
    if (!coverage.contains(situation)) fmt::print("FAILED: no seed brought about {}\n", situation);
    return coverage.contains(situation);
  });
}

// Its seed alone must repeat the failure.
bool is_caught(const PlantedFault& fault) {
  Coverage ignored;
  std::optional<Failure> failure;
  for (uint64_t seed = 1; seed <= kDefaultSeeds && !failure; ++seed)
    failure = failure_of(seed, fault.sabotage, ignored);
  if (!failure || !failure->message.starts_with(fault.promise) ||
      failure != failure_of(failure->seed, fault.sabotage, ignored)) {
    fmt::print("FAILED: {} was not caught as a breach of {}\n", fault.name, fault.promise);
    return false;
  }
  fmt::print("{} is caught by seed {}\n", fault.name, failure->seed);
  return true;
}

bool run_default() {
  Coverage coverage;
  return promises_hold(1, kDefaultSeeds, coverage) && covers_all(coverage) &&
         std::ranges::all_of(kPlantedFaults, is_caught);
}

// `seeds` is "7" or "1-5000". A single seed logs all that happens.
bool run_seeds(const std::string& seeds) {
  const size_t dash = seeds.find('-');
  if (dash == seeds.npos) log::configure(log::Level::debug, log::Format::text);
  Coverage ignored;
  return promises_hold(std::stoull(seeds), std::stoull(seeds.substr(dash + 1)), ignored);
}

}  // namespace
}  // namespace tailrace::simulation

int main() try {
  using namespace tailrace;
  log::configure(log::Level::error, log::Format::text);
  const char* seeds = std::getenv("TAILRACE_SIMULATION_SEEDS");
  return (seeds != nullptr ? simulation::run_seeds(seeds) : simulation::run_default()) ? 0 : 1;
} catch (const std::exception&) {
  std::fputs("TAILRACE_SIMULATION_SEEDS is not a seed or a range such as 1-5000\n", stderr);
  return 2;
}
