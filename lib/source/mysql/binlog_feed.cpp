#include "lib/source/mysql/binlog_feed.hpp"

#include "lib/base/log.hpp"
#include "lib/source/mysql/replica.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::mysql {
namespace {

// After this many failures to read on from one place, the log is taken to be damaged there.
constexpr int kMostFailedReads = 4;

std::chrono::microseconds clock_offset(Session& session) {
  const auto theirs =
      session.query("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)").at(0).at(0).value_or("0");
  return duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch()) -
         std::chrono::microseconds{std::stoll(theirs)};
}

// --from is for indices that are filled already, and another working folder is enough to lose their state.
void say_what_is_empty(Intake& intake) {
  for (const auto& [target, state] : intake.books().roster.all()) {
    if (intake.has_created(target)) {
      log::info("{} is new, and gets only the changes after --from; `tailrace backfill` adds the older rows", target);
    }
  }
}

// A dump may have brought a table under a name that the server does not list.
std::set<TableName> tables_to_log(Intake& intake, const Catalog& today) {
  std::set<TableName> names;
  for (const auto& [name, table] : today) names.insert(name);
  for (const auto& [target, state] : intake.books().roster.all()) {
    for (const auto& [name, followed] : state.tables) {
      if (!intake.layout().routes_from(name).empty()) names.insert(name);
    }
  }
  return names;
}

class BinlogFeed final : public Feed {
 public:
  BinlogFeed(const Config& config, const Span& span) : source_{config.source}, dry_run_{span.dry_run} {
    if (!span.from.empty()) from_ = Place::parse(span.from, "--from");
    if (!span.until.empty()) until_ = Place::parse(span.until, "--until");
  }

  void run(Intake& intake, const std::stop_token& stop) override try {
    follow(intake, stop);
    const std::scoped_lock lock{mutex_};
    finished_ = true;
  } catch (const LogMissing& missing) {
    if (from_) {
      throw SetupError{fmt::format("cannot start from {}: {}", from_->text, missing.what()),
                       "give the start of a transaction, as SHOW BINLOG EVENTS lists them"};
    }
    const auto position = intake.books().ledger.latest().position;
    failed_reads_ = std::exchange(failed_at_, position) == position ? failed_reads_ + 1 : 1;
    failure_ = missing.what();
    throw;
  }

  std::function<bool()> fence(const std::stop_token& stop) override {
    std::unique_lock lock{mutex_};
    const unsigned breaks = breaks_;
    lock.unlock();
    Session session{source_, stop};
    Log log{session};
    return [this, breaks, server = log.identity(), end = log.end()] {
      const std::scoped_lock guard{mutex_};
      return finished_ || (server == server_ && published_ >= end) || (breaks_ != breaks && !published_.file.empty());
    };
  }

 private:
  Start choose_start(Session& session, Intake& intake, const std::optional<LogPosition>& stored,
                     const std::stop_token& stop) {
    if (from_) return start_at(session, *from_, stored, stop);
    if (std::exchange(failed_reads_, failed_reads_ % kMostFailedReads) == kMostFailedReads) {
      return {.dump = {Log{session}.end()}, .gap = failure_};
    }
    Start start = resume(session, stored, stop);
    if (start.dump.after && stored == sent_beyond_) start.gap = "the source failed over inside a large transaction";
    if (!stored && !intake.books().roster.is_empty()) start.gap = "the checkpoint has no position to carry on from";
    return start;
  }

  // Where --until stops on this server.
  Place resolve_until(Log& log, const std::string& server) {
    if (std::holds_alternative<GtidSet>(until_->where) && !log.executed()) {
      throw SetupError{"--until names GTIDs, but the server has them turned off", "give a file and an offset"};
    }
    if (!std::holds_alternative<Place::End>(until_->where)) return *until_;
    if (!end_ || end_->first != server || end_->second > log.end()) end_.emplace(server, log.end());
    return {until_->text, end_->second};
  }

  void follow(Intake& intake, const std::stop_token& stop) {
    auto session = std::make_unique<Session>(source_, stop);
    Log log{*session};
    if (const auto problems = log.problems(); !opened_ && !problems.empty()) throw SetupError{problems.front()};
    const std::string server = log.identity();
    intake.set_server(server);
    StreamState state = intake.books().ledger.latest();
    const Start start = choose_start(*session, intake, state.position, stop);
    // So that a backfill, and the GTIDs below, have all that lies before the start.
    session->await_commits();
    const auto executed = start.gtids ? std::nullopt : log.executed();
    const Position anchor = log.end();

    SchemaHistory schemas{*session, intake, start.continues ? *state.catalog : Catalog{}, start.dump, stop};
    if (!opened_) require_named_tables(intake.layout(), schemas.today(), intake.books().roster.all(), *session);
    if (const auto gaps = log.blind_spots(tables_to_log(intake, schemas.today())); !gaps.empty())
      throw SetupError{gaps.front()};
    const bool fills = !from_ || state.position.has_value();
    const bool moved = !start.gap.empty() || (state.position && state.position->server != server);
    if (!opened_ || moved) {
      if (const auto gap = log.unlogged_replication()) intake.health().note("source", gap->what());
      for (const SetupError& warning : log.warnings()) intake.health().note("source", warning.what());
    }
    if (!start.continues || moved) {
      const bool by_gtid = start.dump.after.has_value();
      state.position = LogPosition{by_gtid ? "" : server, start.dump.position.file, start.dump.position.offset,
                                   start.file_created, start.gtids ? std::optional{start.gtids->text()} : std::nullopt};
    }
    state.catalog = schemas.trusted();

    Replica replica{intake, schemas, state, server, start, stop};
    if (executed) replica.anchor_gtids(*executed, anchor);
    replica.watch([&, sender = session->server()] {
      Session brief{sender, stop};
      return Log{brief}.end();
    });
    replica.set_clock_offset(clock_offset(*session));
    if (until_) replica.stop_at(resolve_until(log, server));
    // A dry run must not push a running service off its connection.
    const uint32_t id = dry_run_ ? random_server_id() : source_.server_id.value_or(intake.books().server_id);
    EventStream stream{session->server(), start.dump, id, replica, stop};
    session.reset();

    if (!start.gap.empty()) {
      intake.health().note("source",
                           fmt::format("changes were missed: {}; carrying on from {}", start.gap, describe(start)));
      intake.suspect_all("changes were missed");
    }
    intake.enlist(schemas.today(), fills ? Intake::Newcomers::fill : Intake::Newcomers::accept,
                  opened_ ? Binding::lenient : Binding::strict, stop);
    intake.publish(state);
    if (!fills) say_what_is_empty(intake);
    if (!opened_ || moved) log::info("following the binlog of {} from {}", source_.address(), describe(start));
    opened_ = true;
    from_.reset();
    {
      const std::scoped_lock lock{mutex_};
      breaks_ += moved ? 1 : 0;
      server_ = server;
      published_ = {};
    }
    try {
      replica.follow(stream, [&](const Position& position) {
        const std::scoped_lock lock{mutex_};
        published_ = position;
      });
    } catch (...) {
      if (replica.is_ahead_of_commit()) sent_beyond_ = intake.books().ledger.latest().position;
      throw;
    }
  }

  static std::string describe(const Start& start) {
    return start.dump.after ? "gtid:" + start.dump.after->text() : start.dump.position.text();
  }

  const SourceConfig& source_;
  const bool dry_run_;
  std::optional<Place> from_;  // Until it has become the checkpoint's position.
  std::optional<Place> until_;
  std::optional<std::pair<std::string, Position>> end_;  // A server, and where `--until end` is on it.
  bool opened_ = false;
  std::optional<LogPosition> failed_at_;
  // After this position came part of a transaction, which another server may never have had.
  std::optional<LogPosition> sent_beyond_;
  int failed_reads_ = 0;
  std::string failure_;

  std::mutex mutex_;
  std::string server_;
  Position published_;
  unsigned breaks_ = 0;  // Times that the stream went on in another log.
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Feed> open_binlog_feed(const Config& config, const Feed::Span& span) {
  return std::make_unique<BinlogFeed>(config, span);
}

}  // namespace tailrace::mysql
