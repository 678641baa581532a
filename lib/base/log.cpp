#include "lib/base/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <boost/json/serialize.hpp>

#include "lib/base/log_scope.hpp"

namespace tailrace::log {
namespace {

constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

class Logger {
 public:
  Logger() { configure(Level::info, Format::text); }

  void configure(Level least, Format format) {
    format_ = format;
    out_.set_level(kLevels.at(static_cast<size_t>(least)));
    out_.set_pattern(
        format == Format::json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%v})" : "%Y-%m-%dT%T.%eZ %l: %v",
        spdlog::pattern_time_type::utc);
  }

  void write(Level level, std::string_view message) {
    // Messages quote names and values, which must not forge a line or drive a terminal.
    std::string line{message};
    std::ranges::replace_if(
        line, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; }, ' ');
    const std::string& sink = context().sink;
    if (format_ == Format::json) line = boost::json::serialize(boost::json::string_view{line});
    if (!sink.empty())
      line =
          format_ == Format::json ? fmt::format(R"({},"sink":"{}")", line, sink) : fmt::format("[{}] {}", sink, line);
    out_.log(kLevels.at(static_cast<size_t>(level)), spdlog::string_view_t{line});
  }

 private:
  spdlog::logger out_{"tailrace", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
  Format format_ = Format::text;
};

Logger& logger() {
  static Logger instance;
  return instance;
}

}  // namespace

void configure(Level least, Format format) { logger().configure(least, format); }

void write(Level level, std::string_view message) {
  if (!context().is_muted) logger().write(level, message);
}

Context& context() {
  thread_local Context instance;
  return instance;
}

}  // namespace tailrace::log
