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
// Any free lane takes the oldest actions. It then *holds* their ids: until it has finished with an id, later actions
// for that id go to the same lane. A request has one action for an id. So retrying any part of a request reorders
// nothing.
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
  bool holds_any(size_t lane) const { return !lanes_[lane].waiting.empty() || !lanes_[lane].in_flight.empty(); }
  // Jobs get `job_share` bytes more of the request than the changes do. An action that `will_send` refuses is taken
  // too, and needs no room.
  Request take(size_t lane, size_t most_bytes, size_t job_share, const Test& will_send);
  // In the order of the request, which has the changes first.
  std::span<const Slot> in_flight(size_t lane) const { return lanes_[lane].in_flight; }
  // Asks `is_finished` about each action in flight, in order. The others stay with the lane, to be sent again.
  void settle(size_t lane, const Test& is_finished);
  // Drops the waiting actions that `is_dropped` accepts.
  void erase_if(const Test& is_dropped);

  // Whether the last action for the same id is a write that has not been sent yet.
  bool has_later_write(const QueuedAction& action) const;
  bool has_waiting_jobs() const { return !jobs_.empty(); }
  size_t held_bytes() const { return held_bytes_; }
  Ticket submitted() const { return submitted_; }
  // Every action up to this one is finished.
  Ticket finished() const;

 private:
  using Queue = std::deque<Slot>;  // Ordered by ticket.

  struct Lane {
    Queue waiting;  // For the ids that it holds.
    std::vector<Slot> in_flight;
    Ticket first_in_flight = 0;
    bool carries_jobs = false;
  };

  // An id with unfinished actions.
  struct Id {
    QueuedAction* newest = nullptr;  // Null once that has been sent.
    Lane* holder = nullptr;
    uint32_t unfinished = 0;
    uint32_t held = 0;  // How many of those the holder has.
    bool is_in_flight = false;
  };

  QueuedAction& append_to(Queue& queue, size_t hash);
  void bring_forward(QueuedAction& action);
  Queue& next_queue(Lane& lane, bool has_room_for_jobs);
  bool are_jobs_in_the_way() const;
  size_t fair_share() const;
  void finish(Slot action, bool is_held);

  Queue changes_;
  Queue jobs_;  // No later action has the id of one of them, so passing them is safe.
  std::vector<Lane> lanes_;
  // By hash. A collision is harmless: it only keeps two ids on one lane, and out of the same request.
  boost::unordered_flat_map<size_t, Id> ids_;
  std::vector<Slot> spare_;  // Finished entries, kept so that new actions can reuse their memory.
  size_t held_bytes_ = 0;
  Ticket submitted_ = 0;
};

}  // namespace tailrace
