#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>
#include <memory>
#include <span>

#include "lib/sink/queued_action.hpp"

namespace tailrace {

// Holds actions until they are finished, and decides which of them go into a lane's next request.
//
// Only the oldest unfinished action for an id can be sent. Later ones are chained to it, and each joins a queue when
// the one before it has finished. So any free lane can take any queued action, and retrying a part of a request
// reorders nothing.
//
// The actions of jobs wait in a queue of their own, so that a change can pass them. While jobs keep all lanes busy, one
// more lane, the *express* lane, takes only changes.
class ActionQueue {
 public:
  using Slot = std::unique_ptr<QueuedAction>;
  using Test = std::function<bool(QueuedAction&)>;

  struct Request {
    size_t actions = 0;    // It is 0 if the lane took none that are sent.
    size_t job_bytes = 0;  // What jobs contribute to it.
  };

  explicit ActionQueue(size_t ordinary_lanes) : lanes_(ordinary_lanes + 1) {}

  size_t lanes() const { return lanes_.size(); }
  bool is_express(size_t lane) const { return lane + 1 == lanes_.size(); }

  // Returns true if it has replaced a waiting action with the same address.
  bool push(const Action& action, Purpose purpose);

  bool is_ready(size_t lane) const;
  bool holds_any(size_t lane) const { return !lanes_[lane].retries.empty() || !lanes_[lane].in_flight.empty(); }
  // Jobs get `job_share` bytes more of the request than the changes do. An action that `will_send` refuses is taken
  // too, and needs no room.
  Request take(size_t lane, size_t most_bytes, size_t job_share, const Test& will_send);
  // In the order of the request, which has the changes first.
  std::span<const Slot> in_flight(size_t lane) const { return lanes_[lane].in_flight; }
  // Asks `is_finished` about each action in flight, in order. The others stay with the lane, to be sent again.
  void settle(size_t lane, const Test& is_finished);
  // Drops the actions that `is_dropped` accepts, except those in flight.
  void erase_if(const Test& is_dropped);

  // Whether other actions for the same id follow this one, and the last of them is a write.
  bool has_later_write(const QueuedAction& action) const;
  bool has_waiting_jobs() const { return !jobs_.empty(); }
  size_t held_bytes() const { return held_bytes_; }
  Ticket submitted() const { return submitted_; }
  // Every action up to this one is finished.
  Ticket finished() const;

 private:
  using Queue = std::deque<Slot>;  // Ordered by ticket.

  struct Lane {
    Queue retries;
    std::vector<Slot> in_flight;
    Ticket first_in_flight = 0;
    bool carries_jobs = false;
  };

  Slot new_action(size_t hash, QueuedAction::Stage stage, bool is_behind);
  void bring_forward(QueuedAction& action);
  Queue& next_queue(Lane& lane, bool has_room_for_jobs);
  bool are_jobs_in_the_way() const;
  size_t fair_share() const;
  void erase_chained(QueuedAction& first, const Test& is_dropped);
  void finish(Slot action);
  void queue_unchained();
  void recycle(Slot action);

  Queue changes_;
  Queue jobs_;  // No action is chained to one of them, so passing them delays no change.
  std::vector<Lane> lanes_;
  // The last unfinished action for each id, by hash. A collision is harmless: it only chains two ids together.
  boost::unordered_flat_map<size_t, QueuedAction*> last_;
  std::vector<Slot> unchained_;  // Their turn has just come.
  std::vector<Slot> spare_;      // Finished entries, kept so that new actions can reuse their memory.
  size_t held_bytes_ = 0;
  Ticket submitted_ = 0;
};

}  // namespace tailrace
