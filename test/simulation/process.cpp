#include "test/simulation/process.hpp"

#include "lib/base/log.hpp"
#include "test/simulation/model/feed.hpp"

namespace tailrace::simulation {

Process::Process(const Servers& servers, Config config)
    : servers_{servers},
      config_{std::move(config)},
      network_{servers.environment, 400ms},
      thread_{[this](const std::stop_token& stop) { live(stop); }} {}

// Its threads go on for a moment, but reach no server.
void Process::crash() {
  network_.crash();
  freeze(0s);
  stop();
}

void Process::order(std::string index, Command command) {
  orders_.emplace_back(std::move(index), std::move(command));
  ++open_orders_;
  ordered_.notify();
}

void Process::live(const std::stop_token& stop) {
  Scheduler::instance()->enter(threads_);
  auto store = servers_.state.open_store(config_, network_);
  store_ = store.get();
  try {
    store->acquire(true, health_, stop);
    lead(*store, stop);
  } catch (const Stopped&) {
  } catch (const Crashed&) {
  } catch (const LostState& loss) {
    log::info("{}", loss.what());
  } catch (const std::exception& error) {
    servers_.environment.report(fmt::format("the service has ended: {}", error.what()));
  }
  store_ = nullptr;
  store.reset();
  has_ended_ = true;
}

void Process::lead(Store& store, const std::stop_token& stop) {
  Checkpoint stored = health_.persist("state", stop, [&] { return store.load(stop); }).value_or(Checkpoint{});
  const auto sink = open_sink(servers_.cluster, network_, stored);
  const auto feed = open_feed(servers_.source, network_, health_);
  const Engine::Ports ports{*feed, connector_to(servers_.source, network_), *sink, store, health_};
  Runner runner{config_, Runner::Lifetime::service, {.audits = true}, ports, std::move(stored)};
  const std::jthread control{[&](const std::stop_token& done) { serve_orders(runner.engine().commands(), done); }};
  runner.run(stop);
}

void Process::serve_orders(Commands& commands, const std::stop_token& stop) {
  for (ThreadGroup running{ordered_}; !stop.stop_requested(); ordered_.wait(1h, stop)) {
    for (auto& order : std::exchange(orders_, {})) {
      running.start([this, &commands, order = std::move(order)](const std::stop_token& done) {
        try {
          order.second(commands, {.index = order.first, .progress = [](const std::string&, double) {}, .stop = done});
        } catch (const std::runtime_error& error) {
          log::info("a command has failed: {}", error.what());
        } catch (const std::logic_error& error) {
          servers_.environment.report(fmt::format("a command has failed: {}", error.what()));
        }
        --open_orders_;
      });
    }
  }
}

}  // namespace tailrace::simulation
