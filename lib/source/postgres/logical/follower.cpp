#include "lib/source/postgres/logical/follower.hpp"

#include "lib/source/feed.hpp"

namespace tailrace::postgres {
namespace {

constexpr auto kTurn = 20ms;
// This often, the definitions are compared, and a place that only other tables have moved is published.
constexpr auto kCompareEvery = 1s;
constexpr auto kReportEvery = 500ms;
constexpr size_t kMostUnsaved = 1000;

std::chrono::microseconds clock_offset_of(Connection& connection) {
  const Rows rows = connection.query("SELECT (extract(epoch FROM clock_timestamp()) * 1e6)::int8");
  return duration_cast<std::chrono::microseconds>(std::chrono::system_clock::now().time_since_epoch()) -
         std::chrono::microseconds{std::stoll(rows.at(0).at(0))};
}

}  // namespace

Follower::Follower(Session& session, LogStream& stream, Receiver& receiver, WalMarker& marker, Health& health,
                   SlotPosition start, bool was_open, const std::stop_token& stop)
    : session_{session},
      stream_{stream},
      receiver_{receiver},
      marker_{marker},
      health_{health},
      stop_{stop},
      position_{std::move(start)},
      clock_offset_{clock_offset_of(session.connection())},
      definitions_{session, receiver, marker, health, capture(), position_.signatures, was_open} {}

Capture Follower::capture() {
  const auto inspect = [this](const std::map<TableName, TableUse>& uses) {
    const Publication publication{session_.connection(), place_.name, uses};
    rows_.set_members(publication.members());
    for (const SetupError& warning : publication.warnings()) {
      if (warned_.insert(warning.what()).second) health_.note("publication", warning.what());
    }
    return publication.problems();
  };
  return {.subject = "publication",
          .epoch = place_.name,
          .marks = std::string{kPublicationMarks},
          .suspicion = "was not followed by this slot all along, or has had other keys or partitions",
          .inspect = inspect,
          .publish = [this](auto signatures) { adopt(std::move(signatures)); }};
}

// The log does not show DDL, and the stream may be far behind it. A row from before the DDL must not overwrite what the
// reconcile has read.
void Follower::adopt(std::shared_ptr<const Signatures> signatures) {
  if (*signatures != *position_.signatures) place_.reread_until = end_of_log(session_.connection());
  position_.signatures = std::move(signatures);
  publish();
}

void Follower::advance() {
  auto now = Clock::now();
  for (const auto deadline = now + kTurn; now < deadline || stream_.is_in_transaction(); now = Clock::now()) {
    throw_if_stopped(stop_);
    if (now >= next_report_) report(true);
    const bool may_publish = has_unpublished_commit_ && !stream_.is_in_transaction();
    if (const auto message = stream_.next(may_publish ? 0ms : kTurn)) {
      std::visit([this](const auto& each) { this->take(each); }, *message);
    } else if (may_publish) {
      publish();
    }
  }
  const bool looks = now >= next_look_;
  if (place_.lsn > published_ && (has_unpublished_commit_ || looks || published_ < aim_)) publish();
  if (published_ < aim_) report(true);
  if (!looks) return;
  definitions_.refresh();
  next_look_ = Clock::now() + kCompareEvery;
}

Lsn Follower::aim_at_end() {
  definitions_.refresh();
  next_look_ = Clock::now() + kCompareEvery;
  return aim_ = end_of_log(session_.connection());
}

void Follower::take(const pgoutput::Begin& begin) {
  const bool must_wait = !visibility_.is_known_visible(begin.xid);
  if (must_wait && has_unpublished_commit_) publish();
  receiver_.note_commit_time(std::chrono::system_clock::time_point{begin.committed_at + clock_offset_});
  if (must_wait) visibility_.await(begin.xid);
  commit_ = begin.commit;
  rows_.begin(begin.commit >= place_.reread_until);
}

void Follower::take(const pgoutput::Commit& commit) {
  health_.clear(kSourceSubject);
  place_.lsn = std::max(place_.lsn, commit.end);
  has_unpublished_commit_ = true;
  if (receiver_.is_full()) publish();
}

void Follower::take(const pgoutput::Keepalive& keepalive) {
  health_.clear(kSourceSubject);
  if (!stream_.is_in_transaction()) place_.lsn = std::max(place_.lsn, keepalive.sent);
}

void Follower::publish() {
  const uint64_t number = receiver_.publish(SourcePosition{position_});
  if (unsaved_.size() == kMostUnsaved) unsaved_.pop_back();
  unsaved_.emplace_back(number, place_.lsn);
  published_ = place_.lsn;
  has_unpublished_commit_ = false;
}

void Follower::report(bool wants_reply) {
  for (const uint64_t saved = receiver_.saved(); !unsaved_.empty() && unsaved_.front().first <= saved;
       unsaved_.pop_front())
    confirmed_ = unsaved_.front().second;
  stream_.report(place_.lsn, confirmed_, wants_reply);
  next_report_ = Clock::now() + kReportEvery;
}

void Follower::confirm_all() {
  const auto is_confirmed = [&] {
    report(false);
    return unsaved_.empty();
  };
  poll_until(is_confirmed, stop_);
}

}  // namespace tailrace::postgres
