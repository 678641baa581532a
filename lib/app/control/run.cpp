#include "lib/app/control/run.hpp"

#include "lib/app/control/owner.hpp"
#include "lib/app/control/socket.hpp"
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

std::unique_ptr<Store> acquire_state(const Config& config, Health& health, const std::stop_token& stop) {
  require_sink(config);
  auto store = open_store(config);
  store->acquire(false, health, stop);
  return store;
}

// An engine for one command, which other commands can reach.
class OneShot {
 public:
  OneShot(const Config& config, const Engine::Options& options, Feed& feed, Health& health, const std::stop_token& stop)
      : store_{acquire_state(config, health, stop)}, owner_{config, Lifetime::one_shot, options, feed, *store_, health,
                                                            stop} {
    // An engine that only compares, or that imports a dump, cannot serve other commands' requests.
    if (options.is_read_only || !options.reads_tables) return;
    server_.emplace(store_->socket(stop),
                    [&, context = log::context()](const auto& request, const auto& progress, const auto& done) {
                      const log::Scope scope{context};
                      return serve(config, owner_.engine(), health, request, progress, done);
                    });
  }

  Runner& runner() { return owner_.runner(); }

 private:
  const std::unique_ptr<Store> store_;
  Owner owner_;
  std::optional<Server> server_;
};

// It runs no engine, because that would write before the pause, and needs neither the source nor the sink.
void store_pause(const Config& config, const std::string& index, bool paused, Health& health,
                 const std::stop_token& stop) {
  const auto store = acquire_state(config, health, stop);
  Checkpoint stored = load_checkpoint(*store, health, stop);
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

Outcome run_once(const Config& config, const FeedOpener& open, bool reads_tables, const std::stop_token& stop) {
  Health health{config.give_up_after};
  const auto feed = open(health);
  return run_to_end(OneShot{config, {.reads_tables = reads_tables}, *feed, health, stop}.runner(), stop);
}

Outcome run_dry(const Config& config, const FeedOpener& open, bool reads_tables, bool afresh,
                const std::stop_token& stop) {
  // The lines of several sinks must not mix.
  static std::mutex output_mutex;
  const std::scoped_lock lock{output_mutex};
  if (!log::context().sink.empty()) log::info("printing this sink's bulk lines");
  Health health{config.give_up_after};
  const auto feed = open(health);
  Checkpoint stored = afresh ? Checkpoint{} : load_checkpoint(*open_store(config), health, stop);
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
                {*feed, row_connector_for(config, *feed, health), *sink, *store, health},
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
  OneShot owner{config, options, *feed, health, stop};

  std::optional<boost::json::value> result;
  // The reader logs its own progress.
  const auto draw = [&](const std::string& text, double fraction) { display.draw(text, fraction); };
  const auto serve_it = [&](const std::stop_token& done) {
    result = serve(config, owner.runner().engine(), health, request, draw, done);
  };
  if (!owner.runner().run(stop, serve_it)) throw Stopped{};
  return std::move(result.value());
}

}  // namespace tailrace::control
