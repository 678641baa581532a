#pragma once

#include "lib/source/feed.hpp"
#include "lib/source/poll/poller.hpp"

namespace tailrace::polling {

// Keeps a poller for each table of each rule, and gives each its turn. It lasts for one layout.
class PollSchedule {
 public:
  PollSchedule(const Config& config, Intake& intake, Feed::Span span, const std::stop_token& stop);

  // Enlists the tables, gives each a cursor, and publishes the first mark.
  void open(Binding binding);
  // Does the polls and queues the reconciles that are due. With `polls_all`, every poll is.
  void do_round(bool polls_all);
  Clock::time_point next_round() const;
  void hang_up() { reader_.reset(); }

 private:
  struct Turn {
    Poller poller;
    Clock::time_point poll_at;
    std::optional<Clock::time_point> reconcile_at;
    bool is_fresh = false;  // A job that is yet to begin does the work of its first poll.
  };

  void follow(Catalog tables, Binding binding);
  void look_at_tables();
  void begin(const std::string& key, Turn& turn);
  void take_turn(const std::string& key, Turn& turn, bool is_forced);
  void reconcile_if_due(const std::string& key, Turn& turn);
  // After an outage there is a new session, which waits longer if that was a time-out.
  void patiently(const std::function<void()>& work);
  // Reports a refusal, so that it does not hold up the other tables.
  void apart(const std::string& subject, const std::function<void()>& work);
  bool has_job(const Route& route, const std::function<bool(const JobQueue::Entry&)>& suits) const;

  Intake& intake_;
  const Feed::Span span_;
  TableReader reader_;
  const Poller::Tools tools_;
  StreamState state_;
  Catalog tables_;
  Clock::time_point surveyed_at_;
  std::map<std::string, Turn> turns_;  // By the key of the cursor.
};

}  // namespace tailrace::polling
