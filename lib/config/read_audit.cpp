#include "lib/config/read_audit.hpp"

#include <algorithm>

#include "lib/base/log.hpp"
#include "lib/config/values.hpp"

namespace tailrace::config {

std::optional<AuditConfig> read_audit(const Section& file, const Config& config) {
  if (!file.has("audit")) return std::nullopt;
  const Section section = file.table("audit", kAuditKeys);
  section.at_most_one_of({"every", "schedule"});
  section.needs("timezone", "schedule");
  if (!section.has("every") && !section.has("schedule"))
    file.fail("audit", "has neither every nor schedule", "add every = \"24h\", or remove [audit]");

  AuditConfig audit;
  audit.every = section.duration("every", audit.every);
  if (section.has("schedule")) {
    const std::string zone = section.has("timezone") ? section.parsed("timezone", parse_timezone) : "UTC";
    audit.schedule = section.parsed("schedule", [&](const std::string& text) { return Schedule{text, zone}; });
  }
  audit.repair = section.flag("repair", !config.source.report_only);
  audit.max_rows_per_second = section.integer("max_rows_per_second", audit.max_rows_per_second, 0, 1'000'000'000);
  if (std::ranges::none_of(config.sinks, [](const SinkConfig& sink) { return sink.file.empty(); }))
    log::warning("{} is not used, since a file sink cannot be read back", file.subject("audit"));
  return audit;
}

}  // namespace tailrace::config
