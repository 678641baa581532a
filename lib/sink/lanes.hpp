#pragma once

#include <optional>

#include "lib/model/dead_letters.hpp"
#include "lib/sink/action_queue.hpp"
#include "lib/sink/sink.hpp"
#include "lib/sink/versions.hpp"
#include "protocol/bulk_reply.hpp"

namespace tailrace {

// Writes the bulk requests of an ActionQueue, and settles their replies. It has no I/O, clock or lock, so a simulation
// can drive it.
//
// An id is in one request at a time, and only once, so all the actions of a request can share one version.
class Lanes {
 public:
  struct Limits {
    size_t lanes = 2;  // Without the express lane.
    size_t batch_bytes = 4 << 20;
    size_t dead_letters = 10'000;  // For each live index.
    size_t digests = 1 << 18;      // Of written documents, at 16 bytes each.
    // A request with this many actions asks only for a summary, and is sent again whole if any of them fails.
    size_t summary_actions = 1000;
    // Failures come in runs, so after one, this many such requests ask for each item.
    size_t itemized_requests = 1000;
  };

  // When the actions that an index fails go into Settlement::returned, together with all that wait for that target.
  enum class Returning { never, if_all_failed, always };

  struct Request : ActionQueue::Request {
    bulk::Detail detail = bulk::Detail::items;
  };

  // What the driver has to know after a reply.
  struct Settlement {
    bool progressed = false;
    std::string trouble;                // Why something has to be sent again, after a pause.
    std::vector<Returned> returned;     // These actions count as delivered from now on.
    std::vector<std::string> refusals;  // A sentence for each new dead letter.
    std::string overflow;               // A refusal past the limit. Its action stays queued.
  };

  Lanes(const Limits& limits, Versions versions, DeadLetters dead_letters);

  void push(const Action& action, Purpose purpose) { figures_.coalesced += queue_.push(action, purpose) ? 1 : 0; }

  bool ready(size_t lane) const { return queue_.is_ready(lane) && versions_.available(); }
  bool holds_any(size_t lane) const { return queue_.holds_any(lane); }
  // Writes the lane's next request into `body`, with the changes first. Jobs get `job_share` bytes more of it than the
  // changes do. Send the request with require_alias=true. Call settle() afterwards, even for an empty one.
  Request take(size_t lane, Buffer& body, size_t job_share = SIZE_MAX);
  Settlement settle(size_t lane, const bulk::Reply& reply, int64_t now, Returning returning);
  Ticket submitted() const { return queue_.submitted(); }
  // Every action up to this one is acknowledged, returned or among the dead letters.
  Ticket delivered() const { return queue_.finished(); }
  bool has_waiting_jobs() const { return queue_.has_waiting_jobs(); }
  size_t size() const { return queue_.lanes(); }
  bool is_express(size_t lane) const { return queue_.is_express(lane); }
  SinkFigures figures() const;
  Versions& versions() { return versions_; }
  const DeadLetters& dead_letters() const { return dead_letters_; }
  void drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document);

 private:
  struct Lane {
    size_t limit_bytes = 0;
    size_t request_bytes = 0;
    size_t request_actions = 0;
  };

  bool will_send(QueuedAction& action);
  bulk::Detail choose_detail(size_t actions);
  bulk::Item verdict_on_request(size_t lane, const bulk::Reply& reply);
  void give_back(Returned& returned);
  bool conclude(const QueuedAction& action, const bulk::Item& item, int64_t now, Settlement& result);
  void clear_dead_letter(const QueuedAction& action);
  bool add_dead_letter(const QueuedAction& action, std::string reason, int64_t now, Settlement& result);

  Limits limits_;
  Versions versions_;
  DeadLetters dead_letters_;
  std::map<std::string, size_t> letter_counts_;  // By target.
  ActionQueue queue_{limits_.lanes};
  std::vector<Lane> lanes_{queue_.lanes(), Lane{.limit_bytes = limits_.batch_bytes}};
  WrittenDocuments written_{limits_.digests};
  size_t itemized_left_ = 0;
  SinkFigures figures_;
};

}  // namespace tailrace
