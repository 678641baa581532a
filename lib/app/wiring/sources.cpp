#include "lib/app/wiring/sources.hpp"

#include "lib/source/mysql/binlog_feed.hpp"
#include "lib/source/mysql/gtid_replication.hpp"
#include "lib/source/odbc/session.hpp"
#include "lib/source/poll/poll_feed.hpp"
#include "lib/source/postgres/logical/logical_feed.hpp"
#include "lib/source/postgres/notify_feed.hpp"
#include "lib/source/postgres/wal_replication.hpp"
#include "lib/source/replica_session.hpp"

namespace tailrace {
namespace {

void require_source(const Config& config) {
  if (config.source.host.empty()) throw SetupError{"there is no source", "set url under [source], or give --source"};
}

std::unique_ptr<Database> open_for_rows(const Config& config, const ReadMark& mark, Health& health,
                                        const std::stop_token& stop) {
  if (!config.source.replica) return open_database(config, stop);
  if (config.source.vendor == SourceConfig::Vendor::postgresql)
    return ReplicaSession<postgres::WalReplication>::open({config.source, mark, health}, stop);
  return ReplicaSession<mysql::GtidReplication>::open({config.source, mark, health}, stop);
}

}  // namespace

Connector connector_for(const Config& config) {
  return [&config](const std::stop_token& stop) { return open_database(config, stop); };
}

std::unique_ptr<Database> open_database(const Config& config, const std::stop_token& stop) {
  require_source(config);
  if (config.source.vendor == SourceConfig::Vendor::postgresql)
    return std::make_unique<postgres::Session>(config.source, stop);
  if (config.source.vendor == SourceConfig::Vendor::odbc) return std::make_unique<odbc::Session>(config, stop);
  return std::make_unique<mysql::Session>(config.source, stop);
}

Connector row_connector_for(const Config& config, const Feed& feed, Health& health) {
  return [&](const std::stop_token& stop) { return open_for_rows(config, feed.read_mark(), health, stop); };
}

Connector row_connector_for(const Config& config) {
  return [&config, health = std::make_shared<Health>(config.give_up_after)](const std::stop_token& stop) {
    static const ReadMark no_mark;
    return open_for_rows(config, no_mark, *health, stop);
  };
}

std::unique_ptr<Feed> open_feed(const Config& config, const Feed::Span& span, Health& health) {
  require_source(config);
  if (config.source.mode == SourceConfig::Mode::poll) return polling::open_feed(config.source, span, health);
  if (span.clean_run) throw SetupError{"--clean-run is only for polling", "leave it out, or run `tailrace backfill`"};
  if (config.source.mode == SourceConfig::Mode::logical) return postgres::open_logical_feed(config, span, health);
  if (config.source.mode == SourceConfig::Mode::notify) return postgres::open_notify_feed(config, span, health);
  return mysql::open_binlog_feed(config.source, span, health);
}

}  // namespace tailrace
