#pragma once

#include "lib/base/health.hpp"
#include "lib/source/database.hpp"
#include "lib/source/read_mark.hpp"
#include "lib/source/replication.hpp"

namespace tailrace {

// A session with the replica that `read_url` names. It is proved to belong to the source, and is never older than the
// feed's mark. `Kind` is the Replication of a kind of source, which also names its `Session` and has `position_of()`.
template <typename Kind>
class ReplicaSession final : public Kind::Session {
  using Session = typename Kind::Session;

 public:
  struct Context {
    const SourceConfig& source;
    const ReadMark& mark;  // If it has no position, reads wait for what the source had when the session was opened.
    Health& health;
  };

  // Gives a session with the source itself if `read_url` leads there.
  static std::unique_ptr<Database> open(const Context& context, const std::stop_token& stop) {
    auto replica = connect(context, stop);
    auto source = std::make_unique<Session>(context.source, stop);
    replica->opened_at_ = Kind::position_of(*source);
    if (replica->Session::identity() == source->identity()) return source;
    replica->prove(*source);
    for (const SetupError& doubt : replica->replication_->doubts()) replica->note_once(doubt.what());
    source.reset();
    // Some callers read definitions before they wait.
    replica->await_commits();
    return replica;
  }

  // That of the source which this replica was proved to belong to.
  std::string identity() override { return source_identity_; }

  void await_commits() override {
    const ReadMark::Value mark = context_.mark.get();
    await(mark.connection != 0 ? mark.position : opened_at_, mark.connection);
  }

  std::optional<Table> describe(const TableName& name) override {
    auto table = Session::describe(name);
    if (!table && !Session::describe_view(name)) table = describe_missing(name);
    if (table) replication_->require_replicated(name);
    return table;
  }

 private:
  static constexpr auto kSubject = "replica";
  static constexpr int kSecondsBetweenSearches = 20;

  ReplicaSession(const Context& context, const std::stop_token& stop)
      : Session{*context.source.replica, stop}, context_{context}, stop_{stop} {}

  static std::unique_ptr<ReplicaSession> connect(const Context& context, const std::stop_token& stop) {
    return about_replica([&] { return std::unique_ptr<ReplicaSession>{new ReplicaSession{context, stop}}; });
  }

  void prove(Session& source) {
    replication_.emplace(*context_.source.replica, *this, source, stop_);
    source_identity_ = source.identity();
  }

  void note_once(const std::string& message) {
    if (std::ranges::count(context_.health.recent(), message, &Health::Trouble::message) == 0)
      context_.health.note(kSubject, message);
  }

  // It has no time-out. A second try would wait for a later position, which a replica with a long delay would miss too.
  void await(const std::string& position, uint64_t connection) {
    if (replication_->reaches(position, Replication::kLongestUsualLag, stop_)) return;
    ++context_.mark.late_reads;
    try {
      int seconds = 0;
      do {
        if (context_.mark.get().connection != connection)
          throw Outage{"the stream has connected again while a read waited for the replica"};
        if (++seconds % kSecondsBetweenSearches == 0 && is_reached_by_another(position))
          throw Outage{"source.read_url also leads to a replica that lags less"};
        context_.health.fail(kSubject, replication_->describe_lag());
      } while (!replication_->reaches(position, 1s, stop_));
    } catch (...) {
      if (--context_.mark.late_reads == 0) context_.health.withdraw(kSubject);
      throw;
    }
    if (--context_.mark.late_reads == 0) context_.health.clear(kSubject);
  }

  // A load balancer, or a name that was moved, may lead to a replica that is not stuck.
  bool is_reached_by_another(const std::string& position) try {
    const auto other = connect(context_, stop_);
    if (other->Session::identity() == Session::identity()) return false;
    Session source{context_.source, stop_};
    if (other->Session::identity() == source.identity()) return true;
    other->prove(source);
    return other->replication_->has_reached(position);
  } catch (const Outage&) {
    return false;
  } catch (const SetupError&) {
    return false;
  }

  // A feed may know of a table that was created after its mark.
  std::optional<Table> describe_missing(const TableName& name) {
    const auto position_with_it = [&]() -> std::optional<std::string> {
      Session source{context_.source, stop_};
      if (!source.describe(name) && !source.describe_view(name)) return std::nullopt;
      return Kind::position_of(source);
    };
    const uint64_t connection = context_.mark.get().connection;
    const auto position = position_with_it();
    if (!position) return std::nullopt;
    await(*position, connection);
    auto table = Session::describe(name);
    if (!table && !Session::describe_view(name) && position_with_it()) throw replication_->missing(name);
    return table;
  }

  const Context context_;
  const std::stop_token stop_;
  std::string opened_at_;
  std::string source_identity_;
  std::optional<Kind> replication_;
};

}  // namespace tailrace
