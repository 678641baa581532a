#pragma once

#include "lib/source/feed.hpp"
#include "lib/source/poll/poller.hpp"

namespace tailrace::polling {

// Keeps a poller for each table of each rule, and gives each its turn. It lasts for one run of the feed.
class PollSchedule {
 public:
  PollSchedule(const SourceConfig& source, Receiver& receiver, Health& health, Feed::Span span);

  // Follows the tables, gives each a cursor, and publishes the first position.
  void open(Binding binding);
  // Runs the polls and queues the reconciles that are due. With `polls_all`, every poll counts as due. Returns false if
  // some poll has to be tried again.
  bool do_round(bool polls_all);
  Clock::time_point next_round() const;

  void disconnect() { scanner_->disconnect({}); }

 private:
  struct Turn {
    Poller poller;
    Clock::time_point poll_at;
    std::optional<Clock::time_point> reconcile_at;
    bool is_fresh = false;  // A queued backfill does the work of its first poll.
  };

  void follow(Catalog tables, Binding binding);
  void look_at_tables();
  void begin(const std::string& key, Turn& turn);
  void take_turn(const std::string& key, Turn& turn, bool is_forced);
  void reconcile_if_due(const std::string& key, Turn& turn);
  // Runs `work`. After an Outage it closes the session, and after a time-out the next session waits longer.
  void disconnect_on_outage(const std::function<void()>& work);
  // Runs `work`, and reports a failure as that of one index, so that it does not hold up the others. Returns false if
  // trying again soon may help.
  bool isolate(const std::string& subject, const std::string& index, const std::function<void()>& work);
  void publish();

  const SourceConfig& source_;
  Receiver& receiver_;
  Health& health_;
  const Feed::Span span_;
  const std::unique_ptr<RowScanner> scanner_;
  bool is_open_ = false;  // A first position was published.
  PollPosition state_;
  Catalog tables_;
  Clock::time_point surveyed_at_;
  std::map<std::string, Turn> turns_;  // By the key of the cursor.
};

}  // namespace tailrace::polling
