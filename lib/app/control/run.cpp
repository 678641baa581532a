#include "lib/app/control/run.hpp"

#include "lib/app/control/socket.hpp"
#include "lib/app/status/monitor.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/runner.hpp"
#include "lib/sink/file/file_sink.hpp"
#include "lib/source/catalog_feed.hpp"

namespace tailrace::control {
namespace {

using Lifetime = Runner::Lifetime;

constexpr auto kStatusPatience = 5s;

void require_sink(const Config& config) {
  if (config.sink.nodes.empty() && config.sink.file.empty())
    throw SetupError{"there is no sink", "set url under [sink], or give --sink"};
}

Checkpoint load(Store& store, Health& health, const std::stop_token& stop) {
  return health.persist("state", stop, [&] { return store.load(stop); }).value_or(Checkpoint{});
}

// A file sink cannot be repaired, so its drift is reported only by the run that causes it.
void forget_drift(Checkpoint& stored) {
  for (auto& [target, state] : stored.indices) state.drift.clear();
}

// An engine on a state that this process owns, and that other commands can reach.
class Owner {
 public:
  Owner(const Config& config, Lifetime lifetime, const Engine::Options& options, Feed& feed, Health& health,
        const std::stop_token& stop, Monitor* monitor = nullptr)
      : store_{acquire(config, lifetime == Lifetime::service, health, monitor, stop)} {
    Checkpoint stored = load(*store_, health, stop);
    if (!config.sink.file.empty()) forget_drift(stored);
    if (options.is_read_only) {
      stored.jobs.clear();
      stored.backlogs.clear();
      stored.paused.clear();
    }
    sink_ = open_sink(config, stored, health);
    Store& store = options.is_read_only ? *discarding_store_ : *store_;
    Engine& engine = runner_
                         .emplace(config, lifetime, options,
                                  Engine::Ports{feed, connector_for(config), *sink_, store, health}, std::move(stored))
                         .engine();
    if (monitor != nullptr) watch_.emplace(*monitor, [&] { return status_of(engine, health); });
    // An engine that only compares, or that imports a dump, cannot serve other commands' requests.
    if (options.is_read_only || !options.reads_tables) return;
    server_.emplace(store_->socket(stop), [&](const auto& request, const auto& progress, const auto& done) {
      return serve(config, engine, health, request, progress, done);
    });
  }

  Runner& runner() { return *runner_; }

 private:
  static std::unique_ptr<Store> acquire(const Config& config, bool stand_by, Health& health, Monitor* monitor,
                                        const std::stop_token& stop) {
    require_sink(config);
    auto store = open_store(config);
    std::optional<Monitor::Watch> watch;
    if (monitor != nullptr) watch.emplace(*monitor, [&] { return status_of(health, store->other_owner()); });
    store->acquire(stand_by, health, stop);
    return store;
  }

  const std::unique_ptr<Store> store_;
  const std::unique_ptr<Store> discarding_store_ = open_discarding_store();
  std::unique_ptr<Sink> sink_;
  std::optional<Runner> runner_;
  std::optional<Monitor::Watch> watch_;
  std::optional<Server> server_;
};

// It runs no engine, because that would write before the pause, and needs neither the source nor the sink.
void store_pause(const Config& config, const std::string& index, bool paused, Health& health,
                 const std::stop_token& stop) {
  const auto store = open_store(config);
  store->acquire(false, health, stop);
  Checkpoint stored = load(*store, health, stop);
  if (!index.empty() && !stored.indices.contains(index) && !stored.paused.contains(index) &&
      std::ranges::count(config.rules, index, &Rule::index) == 0)
    throw SetupError{"no rule writes to the index " + index, "`tailrace status` lists the indices"};
  stored.paused = with_pause(stored.paused, index, paused, stored.indices);
  health.persist("state", stop, [&] { store->save(stored, stop); });
}

Outcome run_to_end(Runner& runner, const std::stop_token& stop) {
  const bool finished = runner.run(stop);
  return {finished, runner.engine().differences()};
}

}  // namespace

void run_service(const Config& config, const Feed::Span& span, const std::stop_token& stop) try {
  Health health;
  Monitor monitor{config.http, health};
  for (auto feed = open_feed(config, span, health);; feed = open_feed(config, {}, health)) {
    try {
      Owner{config, Lifetime::service, {}, *feed, health, stop, &monitor}.runner().run(stop);
      return;
    } catch (const LostState& loss) {
      health.note("state", loss.what());
    }
  }
} catch (const Stopped&) {
}

Outcome run_once(const Config& config, const FeedOpener& open, bool reads_tables, const std::stop_token& stop) {
  Health health{config.give_up_after};
  const auto feed = open(health);
  return run_to_end(Owner{config, Lifetime::one_shot, {.reads_tables = reads_tables}, *feed, health, stop}.runner(),
                    stop);
}

Outcome run_dry(const Config& config, const FeedOpener& open, bool reads_tables, bool afresh,
                const std::stop_token& stop) {
  Health health{config.give_up_after};
  const auto feed = open(health);
  Checkpoint stored = afresh ? Checkpoint{} : load(*open_store(config), health, stop);
  forget_drift(stored);
  stored.paused.clear();
  for (const Job& job : stored.jobs) {
    if (job.kind == Job::Kind::reindex) stored.indices.erase(job.target);
  }
  std::erase_if(stored.jobs, [&](const Job& job) { return !stored.indices.contains(job.target); });
  std::erase_if(stored.backlogs, [&](const auto& backlog) {
    const std::string& family = backlog.second.family;
    return !stored.indices.contains(family.empty() ? backlog.first : family);
  });

  const auto sink = FileSink::to_standard_output();
  const auto store = open_discarding_store();
  Runner runner{config,
                Lifetime::one_shot,
                {.reads_tables = reads_tables},
                {*feed, connector_for(config), *sink, *store, health},
                std::move(stored)};
  return run_to_end(runner, stop);
}

boost::json::value request(const Config& config, boost::json::value request, const std::stop_token& stop) {
  require_sink(config);
  Health health{config.give_up_after};
  ProgressDisplay display;
  const auto show = [&](const std::string& text, double fraction) { display.show(text, fraction); };
  const auto socket = health.persist("state", stop, [&] { return open_store(config)->socket(stop); });
  if (config.has_given_urls) request.as_object()["ends"] = ends_of(config);
  if (auto result = ask(socket, request, show, stop)) return std::move(*result);

  const auto command = text_at(request, "/command");
  if (command == "pause" || command == "resume") {
    store_pause(config, text_at(request, "/index"), command == "pause", health, stop);
    return boost::json::object{};
  }
  const bool only_looks = command == "verify" && at_path(request, "/repair") != true;
  request.as_object()["alone"] = true;
  Engine::Options options{.is_read_only = only_looks};
  if (command == "reindex" && at_path(request, "/abort") != true)
    options.expects_generation_for = text_at(request, "/index");
  if (command == "backfill" || command == "resync") options.only_index = text_at(request, "/index");
  const auto feed = only_looks ? std::make_unique<CatalogFeed>(connector_for(config), Receiver::Newcomers::accept)
                               : open_feed(config, {}, health);
  Owner owner{config, Lifetime::one_shot, options, *feed, health, stop};

  std::optional<boost::json::value> result;
  // The reader logs its own progress.
  const auto draw = [&](const std::string& text, double fraction) { display.draw(text, fraction); };
  const auto serve_it = [&](const std::stop_token& done) {
    result = serve(config, owner.runner().engine(), health, request, draw, done);
  };
  if (!owner.runner().run(stop, serve_it)) throw Stopped{};
  return std::move(result.value());
}

boost::json::value status(const Config& config, const std::stop_token& stop) {
  const auto store = open_store(config);
  const auto socket = store->socket(stop);
  std::string silent_owner;
  try {
    const auto ignore = [](const std::string&, double) {};
    if (auto result =
            ask(socket, boost::json::object{{"command", "status"}}, ignore, TimeLimit{kStatusPatience}.token()))
      return std::move(*result);
  } catch (const Stopped&) {
    silent_owner = "a process that does not answer";
  }
  const Checkpoint stored = store->load(stop).value_or(Checkpoint{});
  return to_json(status_of(stored, silent_owner.empty() ? store->other_owner() : silent_owner));
}

}  // namespace tailrace::control
