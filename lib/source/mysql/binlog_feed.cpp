#include "lib/source/mysql/binlog_feed.hpp"

#include "lib/base/log.hpp"
#include "lib/source/mysql/replica.hpp"
#include "lib/source/server_id.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::mysql {
namespace {

// After this many failures to read past one position, the log is taken to be damaged there.
constexpr int kMostFailedReads = 4;

std::chrono::microseconds clock_offset(Session& session) {
  const auto theirs =
      session.query("SELECT CAST(UNIX_TIMESTAMP(NOW(6)) * 1000000 AS SIGNED)").at(0).at(0).value_or("0");
  return duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch()) -
         std::chrono::microseconds{std::stoll(theirs)};
}

std::optional<LogPosition> log_position(const Receiver& receiver) {
  return receiver.position().as<StreamPosition>().log;
}

// It includes the followed tables, because a dump may have brought one under a name that the server does not list.
std::set<TableName> tables_to_log(Receiver& receiver, const Catalog& today) {
  std::set<TableName> names;
  for (const auto& [name, table] : today) names.insert(name);
  for (const TableName& name : receiver.followed()) {
    if (!receiver.needs().rules_for(name).empty()) names.insert(name);
  }
  std::erase_if(names, is_made_up);
  return names;
}

class BinlogFeed final : public Feed {
 public:
  BinlogFeed(const SourceConfig& source, const Span& span, Health& health)
      : source_{source}, health_{health}, dry_run_{span.dry_run} {
    if (!span.from.empty()) from_ = Place::parse(span.from, "--from");
    if (!span.until.empty()) until_ = Place::parse(span.until, "--until");
  }

  void run(Receiver& receiver, const std::stop_token& stop) override try {
    follow(receiver, stop);
    const std::scoped_lock lock{mutex_};
    finished_ = true;
  } catch (const LogMissing& missing) {
    if (from_) {
      throw SetupError{fmt::format("cannot start from {}: {}", from_->text, missing.what()),
                       "give the start of a transaction, as SHOW BINLOG EVENTS lists them"};
    }
    const auto position = log_position(receiver);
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
  Start choose_start(Session& session, Receiver& receiver, const std::optional<LogPosition>& stored,
                     const std::stop_token& stop) {
    if (from_) return start_at(session, *from_, stored, stop);
    if (std::exchange(failed_reads_, failed_reads_ % kMostFailedReads) == kMostFailedReads) {
      return {.dump = {Log{session}.end()}, .gap = failure_};
    }
    Start start = resume(session, stored, stop);
    if (start.dump.after && stored == sent_beyond_) start.gap = "the source failed over inside a large transaction";
    if (!stored && !receiver.followed().empty()) start.gap = "the checkpoint has no position to carry on from";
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

  void follow(Receiver& receiver, const std::stop_token& stop) {
    auto session = std::make_unique<Session>(source_, stop);
    Log log{*session};
    if (const auto problems = log.problems(); !opened_ && !problems.empty()) throw SetupError{problems.front()};
    const std::string server = log.identity();
    receiver.set_server(server);
    receiver.read_only_from(session->identity());
    auto state = receiver.position().as<StreamPosition>();
    const Start start = choose_start(*session, receiver, state.log, stop);
    // A backfill, and the GTID set that is read below, must include everything before the start.
    session->await_commits();
    const auto executed = start.gtids ? std::nullopt : log.executed();
    const Position anchor = log.end();
    auto marker = source_.replica ? std::make_optional<GtidMarker>(read_mark_, *session) : std::nullopt;

    SchemaHistory schemas{*session, receiver, start.continues ? *state.schemas : Catalog{}, start.dump, stop};
    if (!opened_) require_named_tables(receiver.needs(), schemas.today(), receiver.followed(), *session);
    if (const auto gaps = log.filtered_databases(tables_to_log(receiver, schemas.today())); !gaps.empty())
      throw SetupError{gaps.front()};
    const bool fills = !from_ || state.log.has_value();
    const bool moved = !start.gap.empty() || (state.log && state.log->server != server);
    if (!opened_ || moved) {
      if (const auto gap = log.unlogged_replication()) health_.note(kSourceSubject, gap->what());
      for (const SetupError& warning : log.warnings()) health_.note(kSourceSubject, warning.what());
    }
    if (!start.continues || moved) {
      const bool by_gtid = start.dump.after.has_value();
      state.log = LogPosition{by_gtid ? "" : server, start.dump.position.file, start.dump.position.offset,
                              start.file_created, start.gtids ? std::optional{start.gtids->text()} : std::nullopt};
    }
    state.schemas = schemas.trusted();

    Replica replica{receiver, health_, schemas, state, server, start, stop};
    if (executed) replica.anchor_gtids(*executed, anchor);
    if (marker) replica.mark_with(std::move(*marker));
    const Server sender = session->server();
    replica.watch([&, sender] {
      Session brief{sender, stop};
      return Log{brief}.end();
    });
    replica.set_clock_offset(clock_offset(*session));
    if (until_) replica.stop_at(resolve_until(log, server));
    // A dry run uses its own server id, or the server would disconnect a running service.
    const uint32_t id = dry_run_ ? random_server_id() : source_.server_id.value_or(receiver.state_id());
    session.reset();
    // A missing privilege must show before anything is set up. A look-ahead has shown it already, and may take longer
    // than the server would wait for us to read.
    std::optional<EventStream> stream;
    if (!schemas.is_looking_ahead()) stream.emplace(sender, start.dump, id, replica, stop);

    if (!start.gap.empty()) {
      health_.note(kSourceSubject,
                   fmt::format("changes were missed: {}; carrying on from {}", start.gap, describe(start)));
      receiver.suspect_all("changes were missed");
    }
    receiver.follow(schemas.today(), fills ? Receiver::Newcomers::fill : Receiver::Newcomers::accept,
                    opened_ ? Binding::lenient : Binding::strict);
    receiver.publish(SourcePosition{state});
    if (!opened_ || moved) log::info("following the binlog of {} from {}", source_.address(), describe(start));
    opened_ = true;
    from_.reset();
    {
      const std::scoped_lock lock{mutex_};
      breaks_ += moved ? 1 : 0;
      server_ = server;
      published_ = {};
    }
    schemas.finish_looking_ahead();
    if (!stream) stream.emplace(sender, start.dump, id, replica, stop);
    try {
      replica.follow(*stream, [&](const Position& position) {
        const std::scoped_lock lock{mutex_};
        published_ = position;
      });
    } catch (...) {
      if (replica.is_ahead_of_commit()) sent_beyond_ = log_position(receiver);
      throw;
    }
  }

  static std::string describe(const Start& start) {
    return start.dump.after ? "gtid:" + start.dump.after->text() : start.dump.position.text();
  }

  const SourceConfig& source_;
  Health& health_;
  const bool dry_run_;
  std::optional<Place> from_;  // Cleared once it has been published as the position.
  std::optional<Place> until_;
  std::optional<std::pair<std::string, Position>> end_;  // A server, and where `--until end` is on it.
  bool opened_ = false;
  std::optional<LogPosition> failed_at_;
  // Part of a transaction after this position was sent on, and another server may never have had that transaction.
  std::optional<LogPosition> sent_beyond_;
  int failed_reads_ = 0;
  std::string failure_;

  std::mutex mutex_;
  std::string server_;
  Position published_;
  unsigned breaks_ = 0;  // How often the stream has jumped, after a gap or to another server.
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Feed> open_binlog_feed(const SourceConfig& source, const Feed::Span& span, Health& health) {
  return std::make_unique<BinlogFeed>(source, span, health);
}

}  // namespace tailrace::mysql
