#include "lib/app/control/service.hpp"

#include "lib/app/control/each_sink.hpp"
#include "lib/app/control/reloadable.hpp"
#include "lib/app/control/sink_service.hpp"
#include "lib/app/status/monitor.hpp"
#include "lib/base/log.hpp"
#include "lib/base/signals.hpp"

namespace tailrace::control {
namespace {

constexpr auto kSuperviseEvery = 200ms;
// The reply to a reload may have to leave through the socket of the sink that it removes.
constexpr auto kTimeToReply = 500ms;

bool has_sink(const std::vector<Config>& configs, const std::string& name) {
  return std::ranges::any_of(configs, [&](const Config& config) { return config.sink.name == name; });
}

class Service {
 public:
  Service(ConfigLoader load, std::stop_token stop) : load_{std::move(load)}, stop_{std::move(stop)} {}
  Service(const Service&) = delete;
  ~Service() {
    monitor_.reset();
    std::unique_lock lock{mutex_};
    const auto sinks = std::exchange(sinks_, {});
    lock.unlock();
    for (const auto& [name, sink] : sinks) sink->end();
  }

  void run(const Feed::Span& span) {
    configs_ = load_();
    // The port is taken first, so that nothing is written if it is not free.
    for (const Config& config : configs_) add_sink(config.sink.name, span);
    monitor_.emplace(configs_.front().http, [this] { return look(); });
    assign_all(configs_);
    try {
      for (;; wakeup_.wait(kSuperviseEvery, stop_)) {
        throw_if_stopped(stop_);
        supervise();
        reload_if_asked();
      }
    } catch (const Stopped&) {
    }
    for (const auto& [name, sink] : sinks_) sink->end();
    for (const auto& [name, sink] : sinks_) {
      while (sink->check()) wakeup_.wait(kSuperviseEvery, {});
    }
  }

 private:
  void add_sink(const std::string& name, const Feed::Span& span) {
    if (sinks_.contains(name)) return;
    auto sink = std::make_unique<SinkService>(
        span,
        [this, name](const auto& request, const auto& progress, const auto& stop) {
          return answer(name, request, progress, stop);
        },
        wakeup_);
    const std::scoped_lock lock{mutex_};
    sinks_[name] = std::move(sink);
  }

  void assign_all(const std::vector<Config>& configs) {
    for (const Config& config : configs) {
      add_sink(config.sink.name, {});
      sinks_.at(config.sink.name)->assign(config, configs.size() > 1);
    }
  }

  // A failure that ends the service names its sink, if there are several.
  void check(const std::string& name, SinkService& sink) const try { sink.check(); } catch (const SetupError& mistake) {
    throw sinks_.size() > 1 ? about_sink(name, mistake) : SetupError{mistake};
  } catch (const std::exception& error) {
    if (sinks_.size() == 1) throw;
    throw std::runtime_error{fmt::format("sink {}: {}", name, error.what())};
  }

  // A sink that refuses to start fails alone. If all do so at the first start, the set-up has a mistake.
  void supervise() {
    for (const auto& [name, sink] : sinks_) check(name, *sink);
    const auto refusing =
        std::ranges::count_if(sinks_, [](const auto& sink) { return sink.second->refusal().has_value(); });
    if (refusing == std::ssize(sinks_) && !has_reloaded_) throw_refusal();
    for (const auto& [name, sink] : sinks_) sink->report_refusal();
  }

  void throw_refusal(const std::set<std::string>& excused = {}) {
    for (const auto& [name, sink] : sinks_) {
      if (const auto refusal = sink->refusal(); refusal && !excused.contains(name))
        throw sinks_.size() > 1 ? about_sink(name, *refusal) : SetupError{*refusal};
    }
  }

  void wait_until_settled() {
    const auto is_settled = [](const auto& sink) { return !sink.second->check() || sink.second->is_settled(); };
    poll_until([&] { return std::ranges::all_of(sinks_, is_settled); }, stop_);
  }

  // The sinks that go are stopped first, since others may take over their server id, or drop their share of a queue.
  // They keep their states until the outcome is known.
  void switch_to(const std::vector<Config>& configs) {
    std::vector<SinkService*> leaving;
    for (const auto& [name, sink] : sinks_) {
      if (!has_sink(configs, name)) leaving.emplace_back(sink.get())->assign(std::nullopt, false);
    }
    poll_until(
        [&] { return std::ranges::all_of(leaving, [](auto* sink) { return !sink->check() || sink->is_settled(); }); },
        stop_);
    assign_all(configs);
    wait_until_settled();
  }

  // Returns the mistake, if the config is not taken.
  std::optional<SetupError> reload() {
    std::vector<Config> configs;
    try {
      configs = load_();
      require_reloadable(configs_, configs, stop_);
    } catch (const SetupError& mistake) {
      return mistake;
    } catch (const std::exception& error) {
      throw_if_stopped(stop_);
      return SetupError{fmt::format("the config could not be tested: {}", error.what()), "run `tailrace check`"};
    }
    std::set<std::string> refusing;
    for (const auto& [name, sink] : sinks_) {
      if (sink->refusal()) refusing.insert(name);
    }
    has_reloaded_ = true;
    switch_to(configs);
    try {
      throw_refusal(refusing);
    } catch (const SetupError& refusal) {
      switch_to(configs_);
      return refusal;
    }
    configs_ = std::move(configs);
    return std::nullopt;
  }

  void reload_if_asked() {
    std::unique_lock lock{mutex_};
    auto waiting = std::exchange(reload_requests_, {});
    lock.unlock();
    if (!take_hangup() && waiting.empty()) return;

    log::info("reloading the config");
    const auto mistake = reload();
    if (mistake) {
      log::error("the config was not reloaded, and the service goes on as it was: {}", mistake->what());
    } else {
      log::info("reloaded the config");
    }
    lock.lock();
    last_reload_ = reload_json(std::chrono::system_clock::now(), mistake ? mistake->what() : "");
    std::vector<std::unique_ptr<SinkService>> gone;
    for (auto& [name, sink] : sinks_) {
      if (!has_sink(configs_, name)) gone.push_back(std::move(sink));
    }
    std::erase_if(sinks_, [](const auto& sink) { return sink.second == nullptr; });
    lock.unlock();
    for (auto& request : waiting) request.set_value(mistake);
    if (!gone.empty()) sleep_for(kTimeToReply, stop_);
  }

  // The rest runs on other threads.

  Overview look() {
    const std::scoped_lock lock{mutex_};
    Overview overview{.reload = last_reload_};
    for (const auto& [name, sink] : sinks_) overview.sinks[name] = sink->status();
    return overview;
  }

  boost::json::value await_reload(const ProgressHandler& progress, const std::stop_token& stop) try {
    std::unique_lock lock{mutex_};
    auto outcome = reload_requests_.emplace_back().get_future();
    // The reply names the sinks that go as well, or the command would ask their sockets for another reload.
    boost::json::array names;
    for (const auto& [name, sink] : sinks_) names.emplace_back(name);
    lock.unlock();
    wakeup_.notify();
    while (outcome.wait_for(kSuperviseEvery) != std::future_status::ready) {
      throw_if_stopped(stop);
      progress("waiting for the service to reload", -1);
    }
    if (const auto mistake = outcome.get()) throw SetupError{*mistake};
    lock.lock();
    for (const auto& [name, sink] : sinks_) names.emplace_back(name);
    return boost::json::object{{"sinks", std::move(names)}};
  } catch (const std::future_error&) {
    throw Stopped{};  // The service has ended first.
  }

  boost::json::value answer(const std::string& name, const boost::json::value& request, const ProgressHandler& progress,
                            const std::stop_token& stop) {
    const auto command = text_at(request, "/command");
    if (command == "reload") return await_reload(progress, stop);
    if (command == "status") return status_reply(name);
    std::unique_lock lock{mutex_};
    if (!sinks_.contains(name)) throw Stopped{};
    // It outlives this call, because it waits for its socket's requests to end.
    SinkService& sink = *sinks_.at(name);
    lock.unlock();
    return sink.serve(request, progress, stop);
  }

  boost::json::value status_reply(const std::string& name) {
    const Overview overview = look();
    if (!overview.sinks.contains(name)) throw Stopped{};
    boost::json::object others = documents_of(overview);
    boost::json::object reply = others.at(name).as_object();
    others.erase(name);
    if (!others.empty()) reply["other_sinks"] = std::move(others);
    if (!overview.reload.is_null()) reply["reload"] = overview.reload;
    return reply;
  }

  const ConfigLoader load_;
  const std::stop_token stop_;
  std::vector<Config> configs_;
  bool has_reloaded_ = false;
  Wakeup wakeup_;

  std::mutex mutex_;  // Only the service's own thread changes sinks_, so it reads them without the lock.
  std::list<std::promise<std::optional<SetupError>>> reload_requests_;
  boost::json::value last_reload_;
  std::map<std::string, std::unique_ptr<SinkService>> sinks_;
  std::optional<Monitor> monitor_;
};

}  // namespace

void run_service(const ConfigLoader& load, const Feed::Span& span, const std::stop_token& stop) {
  keep_hangups();
  Service{load, stop}.run(span);
}

}  // namespace tailrace::control
