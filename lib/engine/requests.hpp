// What commands ask of an engine, be it the running service's or their own.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <stop_token>
#include <string>

namespace tailrace {

class Engine;
struct Config;

// The source and the sink, without credentials.
std::string ends_of(const Config& config);

// Told now and then how a request goes. `fraction` is negative where it is not known. It may throw to give up.
using ProgressHandler = std::function<void(const std::string& text, double fraction)>;

// A request has a "command", and perhaps "index", "repair", "force", "abort" and "config". With "ends", an engine that
// has other ones refuses it.
//
//   status     the status document
//   verify     {"indices": {name: report}, "differences": [...]}
//   backfill, retry, reindex    {"differences": [...]}
//
// "differences" are sentences on what is known to differ at the end.
boost::json::value serve(Engine& engine, const boost::json::value& request, const ProgressHandler& progress,
                         const std::stop_token& stop);

}  // namespace tailrace
