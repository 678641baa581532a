#include "lib/source/postgres/logical/logical_feed.hpp"

#include "lib/base/log.hpp"
#include "lib/source/postgres/logical/follower.hpp"

namespace tailrace::postgres {
namespace {

constexpr auto kMeasureEvery = 5s;

// Returns why the slot cannot carry on from the stored place, or nothing if it can.
std::string gap_between(const SlotPlace& stored, const SlotPlace& slot, Lsn flushed) {
  if (stored.name != slot.name) return "the checkpoint is of the slot " + stored.name;
  if (stored.history != slot.history || stored.lsn > flushed) return "the server has failed over, or was restored";
  if (stored.lsn < slot.lsn) return "the slot was made again, or another reader has moved it";
  return {};
}

void require_one_server(Session& session, const LogStream& stream, const std::string& reader_name) {
  const Rows rows = session.connection().query("SELECT FROM pg_stat_activity WHERE pid = $1 AND application_name = $2",
                                               {stream.pid(), reader_name});
  if (rows.empty()) throw Outage{"two connections to the source reached different servers"};
}

class LogicalFeed final : public Feed {
 public:
  LogicalFeed(const Config& config, const Span& span, Health& health)
      : config_{config}, health_{health}, dry_run_{span.dry_run}, ends_{!span.until.empty()} {
    if (!span.from.empty())
      throw SetupError{"--from needs a binlog", "leave it out: the slot holds what is not yet delivered"};
    if (ends_ && span.until != "end") throw SetupError{"a slot is read only to its end", "give --until end"};
  }

  void run(Receiver& receiver, const std::stop_token& stop) override {
    Session session{config_.source, stop};
    if (const auto problems = server_problems(session.connection()); !problems.empty())
      throw SetupError{problems.front()};
    Slot slot{session.connection(), slot_name(config_, session.connection())};
    require_publication(session.connection(), slot.name());
    receiver.read_only_from(session.identity());

    const std::string reader_name = dry_run_ ? "tailrace dry run" : fmt::format("tailrace {}", receiver.state_id());
    LogStream stream{config_.source, reader_name, stop};
    require_one_server(session, stream, reader_name);
    SlotPosition start = dry_run_ ? start_on_copy(session, slot, stream, receiver)
                                  : start_on_slot(slot, reader_name, stream, receiver, stop);
    const std::string from = pgoutput::lsn_text(start.slot->lsn);
    WalMarker marker{read_mark_, config_.source, session.connection()};
    Follower follower{session, stream, receiver, marker, health_, std::move(start), opened_, stop};
    if (!std::exchange(opened_, true)) {
      log::info("following the slot {} at {} from {}", slot.name(), config_.source.address(), from);
      if (!ends_)
        meter_ = std::jthread{[this, name = slot.name()](const std::stop_token& done) { measure(name, done); }};
    }
    try {
      follow(follower);
    } catch (const Undecodable&) {
      is_slot_stuck_ = true;
      throw;
    }
    fences_passed_ = UINT64_MAX;
    if (!dry_run_) follower.confirm_all();
    stream.finish();
  }

  std::function<bool()> fence(const std::stop_token& /*stop*/) override {
    return [this, number = ++fences_set_] { return fences_passed_ >= number; };
  }

 private:
  // The slot may be in use by the service.
  SlotPosition start_on_copy(Session& session, Slot& slot, LogStream& stream, const Receiver& receiver) {
    if (const auto state = slot.state(); !state || state->is_lost)
      throw SetupError{fmt::format("the slot {} is missing or lost", slot.name()), "run `tailrace slot install`"};
    Slot copy{session.connection(), stream.copy_slot(slot.name())};
    return start_stream(copy, slot.name(), stream, receiver);
  }

  // The publication is still there, so the slot was not removed on purpose.
  SlotPosition start_on_slot(Slot& slot, const std::string& reader_name, LogStream& stream, const Receiver& receiver,
                             const std::stop_token& stop) {
    const auto state = slot.await_free(reader_name, stop);
    if (!state || state->is_lost || is_slot_stuck_) {
      health_.note(kSourceSubject,
                   fmt::format("the slot {} is missing or cannot be read; making it again", slot.name()));
      if (state) slot.drop();
      slot.create();
      is_slot_stuck_ = false;
    }
    return start_stream(slot, slot.name(), stream, receiver);
  }

  SlotPosition start_stream(Slot& slot, const std::string& name, LogStream& stream, const Receiver& receiver) {
    const auto state = slot.state();
    if (!state) throw Outage{fmt::format("the slot {} was dropped", name)};
    const auto stored = receiver.position().as<SlotPosition>();
    SlotPosition start{SlotPlace{name, stream.history(), state->confirmed}};
    const std::string gap = stored.slot ? gap_between(*stored.slot, *start.slot, stream.flushed()) : "";
    if (stored.slot && gap.empty()) start = stored;
    stream.start(slot.name(), name, start.slot->lsn);
    // Only now can nobody else move the slot.
    const auto held = slot.state();
    if (!held || held->confirmed != state->confirmed)
      throw Outage{fmt::format("the slot {} changed while it was opened", name)};
    if (!gap.empty()) health_.note(kSourceSubject, "changes may have been missed: " + gap);
    *retained_bytes_ = held->retained_bytes;
    start.retained_bytes = retained_bytes_;
    return start;
  }

  void follow(Follower& follower) {
    while (true) {
      while (!ends_ && fences_set_ == fences_passed_) follower.advance();
      const uint64_t fences = fences_set_;
      for (const Lsn end = follower.aim_at_end(); follower.published() < end;) follower.advance();
      fences_passed_ = fences;
      if (ends_) return;
    }
  }

  // It has its own thread and connection, because the log grows fastest while the feed waits for the sink.
  void measure(const std::string& name, const std::stop_token& stop) try {
    for (std::optional<Connection> connection;;) {
      sleep_for(kMeasureEvery, stop);
      try {
        if (!connection) connection.emplace(config_.source, stop);
        *retained_bytes_ = Slot{*connection, name}.state().value_or(Slot::State{}).retained_bytes;
      } catch (const std::runtime_error& error) {
        log::debug("the slot was not measured: {}", error.what());
        connection.reset();
      }
    }
  } catch (const Stopped&) {
  }

  const Config& config_;
  Health& health_;
  const bool dry_run_;
  const bool ends_;
  bool opened_ = false;
  bool is_slot_stuck_ = false;
  // A fence is passed once the stream has reached an end of the log that was read after the fence was set.
  std::atomic<uint64_t> fences_set_ = 0;
  std::atomic<uint64_t> fences_passed_ = 0;
  const std::shared_ptr<std::atomic<uint64_t>> retained_bytes_ = std::make_shared<std::atomic<uint64_t>>();
  std::jthread meter_;
};

}  // namespace

std::unique_ptr<Feed> open_logical_feed(const Config& config, const Feed::Span& span, Health& health) {
  return std::make_unique<LogicalFeed>(config, span, health);
}

}  // namespace tailrace::postgres
