// Opens the kind of source that a config names. The engine knows none of them.
#include "lib/engine/intake.hpp"
#include "lib/source/mysql/binlog_feed.hpp"
#include "lib/source/mysql/session.hpp"
#include "lib/source/poll/poll_feed.hpp"
#include "lib/source/poll/queries.hpp"
#include "lib/source/postgres/notify_feed.hpp"
#include "lib/source/postgres/session.hpp"
#include "lib/source/survey.hpp"

namespace tailrace {
namespace {

class StillFeed final : public Feed {
 public:
  StillFeed(const Config& config, bool fills) : config_{config}, fills_{fills} {}

  void run(Intake& intake, const std::stop_token& stop) override {
    const auto database = Database::open(config_, stop);
    const Catalog tables = survey(intake.layout(), *database, false);
    require_named_tables(intake.layout(), tables, intake.books().roster.all(), *database);
    intake.enlist(tables, fills_ ? Intake::Newcomers::fill : Intake::Newcomers::accept, Binding::strict, stop);
    intake.publish(intake.books().ledger.latest());
    intake.source_is_well();
  }

 private:
  const Config& config_;
  const bool fills_;
};

void require_source(const Config& config) {
  if (config.source.host.empty()) throw SetupError{"there is no source", "set url under [source], or give --source"};
}

std::unique_ptr<Database> connect(const Config& config, const std::stop_token& stop) {
  require_source(config);
  if (config.source.vendor == SourceConfig::Vendor::postgresql)
    return std::make_unique<postgres::Session>(config.source, stop);
  return std::make_unique<mysql::Session>(config.source, stop);
}

bool polls(const Config& config) { return config.source.mode == SourceConfig::Mode::poll; }

}  // namespace

std::unique_ptr<Database> Database::open(const Config& config, const std::stop_token& stop) {
  std::vector<const Rule*> rules;
  rules.reserve(config.rules.size());
  for (const Rule& rule : config.rules) rules.push_back(&rule);
  return open(config, std::move(rules), stop);
}

std::unique_ptr<Database> Database::open(const Config& config, std::vector<const Rule*> rules,
                                         const std::stop_token& stop) {
  auto database = connect(config, stop);
  if (polls(config)) return polling::with_queries(std::move(database), config.source.vendor, std::move(rules));
  return database;
}

std::unique_ptr<Feed> Feed::open(const Config& config, const Span& span) {
  require_source(config);
  if (polls(config)) return polling::open_feed(config, span);
  if (span.clean_run) throw SetupError{"--clean-run is only for polling", "leave it out, or run `tailrace backfill`"};
  if (config.source.mode == SourceConfig::Mode::notify) return postgres::open_notify_feed(config, span);
  return mysql::open_binlog_feed(config, span);
}

std::unique_ptr<Feed> Feed::still(const Config& config, bool fills) {
  return std::make_unique<StillFeed>(config, fills);
}

}  // namespace tailrace
