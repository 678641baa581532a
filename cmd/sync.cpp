#include "cmd/sinks.hpp"
#include "lib/app/control/run.hpp"
#include "lib/app/control/service.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/errors.hpp"

namespace tailrace::cmd {
namespace {

Printer follow_to_end(const Feed::Span& span, const Config& config, const std::stop_token& stop) {
  const auto open = [&](Health& health) { return open_feed(config, span, health); };
  const auto outcome = span.dry_run ? control::run_dry(config, open, true, !span.from.empty(), stop)
                                    : control::run_once(config, open, true, stop);
  return [outcome] { return outcome.finished ? report_differences(outcome.differences) : Exit::done; };
}

Exit follow(const Feed::Span& span, const Common& common, const std::stop_token& stop) {
  if (span.until.empty() && !span.dry_run) {
    control::run_service([&] { return common.sinks(); }, span, stop);
    return Exit::done;
  }
  const auto configs = common.sinks();
  if (span.until.empty() && configs.size() > 1)
    throw SetupError{"--dry-run prints one sink after the other, and this one would not end",
                     "give --until or --only-sink"};
  return on_sinks(configs, {.has_headings = false},
                  [&](const Config& config) { return follow_to_end(span, config, stop); });
}

}  // namespace

Command sync() {
  const auto span = std::make_shared<Feed::Span>();
  return {"sync",
          "Follow the source and keep the indices equal to it; backfill first where needed",
          {"tailrace sync", "tailrace sync --source mysql://user:password@db/shop --sink http://localhost:9200",
           "tailrace sync --from binlog.000042:1234", "tailrace sync --until end --dry-run"},
          {{"--from", &span->from, "Start there, with no backfill: FILE:OFFSET, gtid:SET, an RFC 3339 time, or now",
            "POSITION"},
           {"--until", &span->until, "Stop there; `end` is the source's position at the start", "POSITION"},
           {"--clean-run", &span->clean_run, "With polling: forget the last values, and read all rows again"},
           {"--dry-run", &span->dry_run, "Print the bulk lines; contact no sink and write no state"}},
          [span](const Common& common, const std::stop_token& stop) { return follow(*span, common, stop); }};
}

}  // namespace tailrace::cmd
