#include "lib/app/status/overview.hpp"

#include <fmt/chrono.h>

#include "lib/base/json.hpp"
#include "lib/base/text.hpp"

namespace tailrace {
namespace {

// The whole is in the phase of the sink that has come furthest.
std::string_view furthest_phase(const boost::json::object& sinks) {
  using enum Status::Phase;
  for (const Status::Phase phase : {running, starting, standby, elsewhere}) {
    const auto is_in_it = [&](const auto& sink) { return text_at(sink.value(), "/phase") == name_of(phase); };
    if (std::ranges::any_of(sinks, is_in_it)) return name_of(phase);
  }
  return name_of(stopped);
}

boost::json::object summary_of(boost::json::object sinks) {
  bool is_ready = true;
  boost::json::value greatest_lag;
  for (const auto& sink : sinks) {
    is_ready &= at_path(sink.value(), "/ready") == true;
    const auto& lag = at_path(sink.value(), "/lag_seconds");
    if (lag.is_number() && (greatest_lag.is_null() || lag.to_number<double>() > greatest_lag.to_number<double>()))
      greatest_lag = lag;
  }
  boost::json::object summary{{"version", TAILRACE_VERSION}, {"phase", furthest_phase(sinks)}, {"ready", is_ready}};
  summary["lag_seconds"] = greatest_lag;
  summary["sinks"] = std::move(sinks);
  return summary;
}

}  // namespace

boost::json::value reload_json(std::chrono::system_clock::time_point time, const std::string& error) {
  return boost::json::object{
      {"time", fmt::format("{:%FT%TZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)))},
      {"error", printable(error)}};
}

boost::json::object combine_statuses(boost::json::object sinks, const boost::json::value& reload) {
  boost::json::object whole = sinks.size() == 1 ? sinks.begin()->value().as_object() : summary_of(std::move(sinks));
  if (!reload.is_null()) whole["reload"] = reload;
  return whole;
}

boost::json::object documents_of(const Overview& overview) {
  boost::json::object documents;
  for (const auto& [name, status] : overview.sinks) documents[name] = to_json(status);
  return documents;
}

}  // namespace tailrace
