#include "lib/app/control/owner.hpp"

#include "lib/app/wiring/sinks.hpp"
#include "lib/app/wiring/sources.hpp"

namespace tailrace::control {

void require_sink(const Config& config) {
  if (config.sink.nodes.empty() && config.sink.file.empty())
    throw SetupError{"there is no sink", "set url under [sink], or give --sink"};
}

Checkpoint load_checkpoint(Store& store, Health& health, const std::stop_token& stop) {
  return health.persist("state", stop, [&] { return store.load(stop); }).value_or(Checkpoint{});
}

void forget_drift(Checkpoint& stored) {
  for (auto& [target, state] : stored.indices) state.drift.clear();
}

Owner::Owner(const Config& config, Runner::Lifetime lifetime, const Engine::Options& options, Feed& feed, Store& store,
             Health& health, const std::stop_token& stop) {
  Checkpoint stored = load_checkpoint(store, health, stop);
  if (!config.sink.file.empty()) forget_drift(stored);
  if (options.is_read_only) {
    stored.jobs.clear();
    stored.backlogs.clear();
    stored.paused.clear();
  }
  sink_ = open_sink(config, stored, health);
  const Engine::Ports ports{feed, row_connector_for(config, feed, health), *sink_,
                            options.is_read_only ? *discarding_store_ : store, health};
  runner_ = std::make_unique<Runner>(config, lifetime, options, ports, std::move(stored));
}

}  // namespace tailrace::control
