#include "lib/app/control/run.hpp"

#include "lib/app/control/socket.hpp"
#include "lib/app/status/monitor.hpp"
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/engine.hpp"

namespace tailrace::control {
namespace {

using Role = Engine::Role;

constexpr auto kStatusPatience = 5s;

void require_sink(const Config& config) {
  if (config.sink.nodes.empty() && config.sink.file.empty())
    throw SetupError{"there is no sink", "set url under [sink], or give --sink"};
}

// An engine on a state that this process owns, and that other commands can reach.
class Owner {
 public:
  Owner(const Config& config, const Engine::Options& options, Feed& feed, Health& health, const std::stop_token& stop,
        Monitor* monitor = nullptr)
      : store_{acquire(config, options.role == Role::service, health, monitor, stop)},
        engine_{
            config, options, load(options.role, health, stop), options.role == Role::observer ? nullptr : store_.get(),
            feed,   health} {
    if (monitor != nullptr) watch_.emplace(*monitor, [this] { return status_of(engine_); });
    // An observer cannot do what others may ask, and neither can an import.
    if (options.role == Role::observer || !options.reads_tables) return;
    server_.emplace(store_->socket(stop), [this](const auto& request, const auto& progress, const auto& done) {
      return serve(engine_, request, progress, done);
    });
  }

  Engine& engine() { return engine_; }

 private:
  static std::unique_ptr<Store> acquire(const Config& config, bool stand_by, Health& health, Monitor* monitor,
                                        const std::stop_token& stop) {
    require_sink(config);
    auto store = Store::open(config);
    std::optional<Monitor::Watch> watch;
    if (monitor != nullptr) watch.emplace(*monitor, [&] { return status_of(health, store->other_owner()); });
    store->acquire(stand_by, health, stop);
    return store;
  }

  Checkpoint load(Role role, Health& health, const std::stop_token& stop) {
    Checkpoint stored = health.persist("state", stop, [&] { return store_->load(stop); }).value_or(Checkpoint{});
    if (role == Role::observer) stored.jobs.clear();
    return stored;
  }

  std::unique_ptr<Store> store_;
  Engine engine_;
  std::optional<Monitor::Watch> watch_;
  std::optional<Server> server_;
};

}  // namespace

void run_service(const Config& config, const Feed::Span& span, const std::stop_token& stop) try {
  Health health;
  Monitor monitor{config.http, health};
  for (auto feed = Feed::open(config, span);; feed = Feed::open(config, {})) {
    try {
      Owner{config, {Role::service}, *feed, health, stop, &monitor}.engine().run(stop);
      return;
    } catch (const LostState& loss) {
      health.note("state", loss.what());
    }
  }
} catch (const Stopped&) {
}

Outcome run_once(const Config& config, Feed& feed, bool reads_tables, const std::stop_token& stop) {
  Health health{config.give_up_after};
  Owner owner{config, {Role::one_shot, reads_tables}, feed, health, stop};
  const bool finished = owner.engine().run(stop);
  return {finished, owner.engine().differences()};
}

Outcome run_dry(const Config& config, Feed& feed, bool reads_tables, bool afresh, const std::stop_token& stop) {
  Health health{config.give_up_after};
  Checkpoint stored;
  if (!afresh)
    stored = health.persist("state", stop, [&] { return Store::open(config)->load(stop); }).value_or(Checkpoint{});
  for (const Job& job : stored.jobs) {
    if (job.kind == Job::Kind::reindex) stored.indices.erase(job.target);
  }
  std::erase_if(stored.jobs, [&](const Job& job) { return !stored.indices.contains(job.target); });
  Engine engine{config, {Role::dry_run, reads_tables}, std::move(stored), nullptr, feed, health};
  const bool finished = engine.run(stop);
  return {finished, engine.differences()};
}

boost::json::value request(const Config& config, boost::json::value request, const std::stop_token& stop) {
  require_sink(config);
  Health health{config.give_up_after};
  ProgressDisplay display;
  const auto show = [&](const std::string& text, double fraction) { display.show(text, fraction); };
  const auto socket = health.persist("state", stop, [&] { return Store::open(config)->socket(stop); });
  if (config.has_given_urls) request.as_object()["ends"] = ends_of(config);
  if (auto result = ask(socket, request, show, stop)) return std::move(*result);

  const auto command = text_at(request, "/command");
  const bool only_looks = command == "verify" && at_path(request, "/repair") != true;
  request.as_object()["alone"] = true;
  std::optional<boost::json::value> result;
  Engine::Options options{.role = only_looks ? Role::observer : Role::one_shot};
  if (command == "reindex" && at_path(request, "/abort") != true)
    options.expects_generation_for = text_at(request, "/index");
  if (command == "backfill") options.only_index = text_at(request, "/index");
  // The reader logs its own progress.
  options.errand = [&](Engine& engine, const std::stop_token& done) {
    result = serve(
        engine, request, [&](const std::string& text, double fraction) { display.draw(text, fraction); }, done);
  };
  const auto feed = only_looks ? Feed::still(config, false) : Feed::open(config, {});
  if (!Owner{config, options, *feed, health, stop}.engine().run(stop)) throw Stopped{};
  return std::move(result.value());
}

boost::json::value status(const Config& config, const std::stop_token& stop) {
  const auto store = Store::open(config);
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
