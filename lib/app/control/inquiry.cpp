#include "lib/app/control/inquiry.hpp"

#include "lib/app/control/each_sink.hpp"
#include "lib/app/control/socket.hpp"
#include "lib/app/status/overview.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/base/progress.hpp"
#include "lib/config/sinks.hpp"

namespace tailrace::control {
namespace {

constexpr auto kStatusPatience = 5s;

boost::json::object status_of_sink(const Config& config, const std::stop_token& stop) {
  const auto store = open_store(config);
  const auto socket = store->socket(stop);
  std::string silent_owner;
  try {
    const auto ignore = [](const std::string&, double) {};
    if (auto result =
            ask(socket, boost::json::object{{"command", "status"}}, ignore, TimeLimit{kStatusPatience}.token()))
      return std::move(result->as_object());
  } catch (const Stopped&) {
    silent_owner = "a process that does not answer";
  }
  const Checkpoint stored = store->load(stop).value_or(Checkpoint{});
  return to_json(status_of(stored, silent_owner.empty() ? store->other_owner() : silent_owner));
}

boost::json::object unreadable_status(const std::exception_ptr& failure) try {
  std::rethrow_exception(failure);
} catch (const Stopped&) {
  throw;
} catch (const std::exception& error) {
  return to_json(Status{.troubles = {{"state", error.what(), std::chrono::system_clock::now()}}});
}

// A folder also shows the sinks that the service has, and the config no longer does.
Config with_stored_sinks(Config config) {
  if (!config.state.index.empty()) return config;
  config.sinks = {SinkConfig{}};
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator{folder_of_named_sinks(config.state), ignored})
    config.sinks.push_back({.name = entry.path().filename()});
  return config;
}

}  // namespace

boost::json::value status(const std::vector<Config>& configs, const std::stop_token& stop) {
  std::vector<boost::json::object> replies(configs.size());
  const auto failures = for_each_sink(configs, [&](size_t at) { replies[at] = status_of_sink(configs[at], stop); });
  if (std::ranges::count(failures, nullptr) == 0) std::rethrow_exception(failures.front());

  // A sink whose state index is down cannot be asked, but the service tells of it through the others.
  boost::json::object told;
  boost::json::value reload;
  for (boost::json::object& reply : replies) {
    if (const auto* others = reply.if_contains("other_sinks"))
      told.insert(others->as_object().begin(), others->as_object().end());
    if (reply.contains("reload")) reload = reply.at("reload");
    reply.erase("other_sinks");
    reply.erase("reload");
  }
  boost::json::object sinks;
  for (size_t at = 0; at < configs.size(); ++at) {
    const std::string& name = configs[at].sink.name;
    sinks[name] = !failures[at]         ? replies[at]
                  : told.contains(name) ? told.at(name).as_object()
                                        : unreadable_status(failures[at]);
  }
  return combine_statuses(std::move(sinks), reload);
}

bool reload(const Config& config, const std::stop_token& stop) {
  const auto configs = split_by_sink(with_stored_sinks(config));
  std::vector<std::filesystem::path> sockets(configs.size());
  const auto failures = for_each_sink(configs, [&](size_t at) { sockets[at] = open_store(configs[at])->socket(stop); });
  if (std::ranges::count(failures, nullptr) == 0) std::rethrow_exception(failures.front());

  ProgressDisplay display;
  const auto show = [&](const std::string& text, double fraction) { display.show(text, fraction); };
  std::set<std::string> reloaded;
  for (size_t at = 0; at < configs.size(); ++at) {
    if (reloaded.contains(configs[at].sink.name)) continue;
    if (const auto reply = ask(sockets[at], boost::json::object{{"command", "reload"}}, show, stop)) {
      for (const auto& name : reply->at("sinks").as_array()) reloaded.insert(text_at(name, ""));
    }
  }
  return !reloaded.empty();
}

}  // namespace tailrace::control
