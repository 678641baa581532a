#include "lib/app/control/reloadable.hpp"

#include <re2/re2.h>

#include "lib/app/check/check.hpp"
#include "lib/app/control/each_sink.hpp"
#include "lib/config/sinks.hpp"

namespace tailrace::control {
namespace {

std::string listen_address(const Config& config) {
  return config.http ? fmt::format("{}:{}", config.http->host, config.http->port) : "";
}

std::filesystem::path common_state_path(const Config& config) {
  const auto& path = config.state.path;
  return ((config.sink.name == kDefaultSink ? path : path.parent_path().parent_path()) / "").lexically_normal();
}

[[noreturn]] void refuse_change(std::string_view what) {
  throw SetupError{fmt::format("{} cannot change while the service runs", what), "undo that, or restart the service"};
}

// An edit moves the lines that a problem names, and counts and times differ from one look to the next.
std::string without_numbers(std::string text) {
  RE2::GlobalReplace(&text, R"(\b[\d,]+\b)", "");
  return text;
}

// A problem that the running config has too is not the edit's fault. So a sink that is down prevents no reload.
void require_no_new_problem(const Config* running, const Config& fresh, const std::stop_token& stop) {
  const auto problems = check::problems_at_start(fresh, stop);
  if (problems.empty()) return;
  std::set<std::string> known;
  if (running != nullptr) {
    for (const SetupError& problem : check::problems_at_start(*running, stop))
      known.insert(without_numbers(problem.cause()));
  }
  for (const SetupError& problem : problems) {
    if (!known.contains(without_numbers(problem.cause()))) throw SetupError{problem};
  }
}

void require_reloadable_sink(const std::vector<Config>& running, const Config& fresh, const std::stop_token& stop) {
  const auto old = std::ranges::find(running, fresh.sink.name, [](const Config& config) { return config.sink.name; });
  const bool is_new = old == running.end();
  if (!is_new && !fresh.state.index.empty() &&
      std::ranges::find_first_of(fresh.sink.nodes, old->sink.nodes) == fresh.sink.nodes.end())
    refuse_change("all nodes of a sink that holds a state index");
  require_no_new_problem(is_new ? nullptr : &*old, fresh, stop);
}

}  // namespace

void require_reloadable(const std::vector<Config>& running, const std::vector<Config>& fresh,
                        const std::stop_token& stop) {
  const Config& before = running.front();
  const Config& after = fresh.front();
  if (listen_address(before) != listen_address(after)) refuse_change("http.listen");
  // On PostgreSQL no rule names the database, so a slip here would look like a change of all rows.
  if (before.source.database != after.source.database) refuse_change("the source's database");
  if (before.state.index != after.state.index) refuse_change("state.index");
  if (common_state_path(before) != common_state_path(after)) refuse_change("state.path");

  const auto failures = for_each_sink(fresh, [&](size_t at) { require_reloadable_sink(running, fresh[at], stop); });
  for (size_t at = 0; at < fresh.size(); ++at) {
    try {
      if (failures[at]) std::rethrow_exception(failures[at]);

    } catch (const SetupError& mistake) {
      throw fresh.size() > 1 ? about_sink(fresh[at].sink.name, mistake) : SetupError{mistake};
    }
  }
}

}  // namespace tailrace::control
