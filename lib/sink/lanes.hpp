#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>
#include <deque>
#include <memory>
#include <optional>
#include <unordered_set>

#include "lib/model/actions.hpp"
#include "lib/model/dead_letters.hpp"
#include "lib/sink/sink.hpp"
#include "lib/sink/versions.hpp"
#include "protocol/bulk_reply.hpp"

namespace tailrace {

// Orders actions into bulk requests and settles their replies. It has no I/O, clock or lock, so a simulation can
// drive it.
//
// An id always takes the same lane, a lane has one request in flight, and a request holds one action for an id.
// Retrying any part of a request therefore reorders nothing, and all of its actions can share one version.
class Lanes {
 public:
  struct Limits {
    size_t lanes = 2;
    size_t batch_bytes = 4 << 20;
    size_t dead_letters = 10'000;  // For each live index.
  };

  // When the actions that an index fails go into Settlement::returned, together with all that wait for that target.
  enum class Returning { never, if_all_failed, always };

  // What the driver has to know after a reply.
  struct Settlement {
    bool progressed = false;
    std::string trouble;                // Why something has to be sent again, after a pause.
    std::vector<Returned> returned;     // These actions count as delivered from now on.
    std::vector<std::string> refusals;  // A sentence for each new dead letter.
    std::string overflow;               // A refusal past the limit. Its action stays queued.
  };

  Lanes(const Limits& limits, Versions versions, DeadLetters dead_letters);

  // Replaces a waiting action with the same address, or else appends to the queue.
  void push(const Action& action);

  bool ready(size_t lane) const;
  // Writes the lane's next request into `body`, and returns the number of actions in it. That is 0 if the lane took
  // none that are sent. Send the request with require_alias=true. Call settle() afterwards, even for an empty one.
  size_t take(size_t lane, Buffer& body);
  Settlement settle(size_t lane, const bulk::Reply& reply, int64_t now, Returning returning);
  Ticket submitted() const { return submitted_; }
  // Every action up to this one is acknowledged, returned or among the dead letters.
  Ticket delivered() const;
  size_t size() const { return lanes_.size(); }
  const SinkFigures& figures() const { return figures_; }
  Versions& versions() { return versions_; }
  const DeadLetters& dead_letters() const { return dead_letters_; }
  void drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document);

 private:
  struct Queued {
    Ticket ticket;  // If the action replaced others, this is the ticket of the first of them.
    size_t hash;    // Of the target, the member and the id.
    Verb verb;
    const Target* target;
    std::string id;
    std::string routing;
    std::string member;
    std::string text;  // The head, then the body.
    size_t head_size = 0;

    DocumentRef ref() const { return {id, routing, member}; }
    bool gives_way_to(const Action& later) const;
    size_t cost_bytes() const { return 2 * sizeof(Queued) + id.size() + routing.size() + text.capacity(); }
  };
  using Slot = std::unique_ptr<Queued>;

  // Both queues are ordered by ticket. A hash collision is harmless: it only keeps two ids out of the same request.
  struct Lane {
    std::deque<Slot> waiting;
    std::vector<Slot> in_flight;
    boost::unordered_flat_map<size_t, Queued*> newest;  // By hash, among those that have not been sent yet.
    size_t limit_bytes = 0;
    size_t request_bytes = 0;
  };

  Queued& append_to(Lane& lane, const Address& address, size_t hash);
  static void put_back(std::vector<Slot>& actions, Lane& lane);
  static void write(const Queued& action, std::string_view version_members, Buffer& body);
  bulk::Item verdict_on_request(Lane& lane, const bulk::Reply& reply) const;
  void give_back(Returned& returned);
  bool conclude(const Queued& action, const bulk::Item& item, int64_t now, Settlement& result);
  void clear_dead_letter(const Queued& action);
  bool add_dead_letter(const Queued& action, std::string reason, int64_t now, Settlement& result);

  Limits limits_;
  Versions versions_;
  DeadLetters dead_letters_;
  std::map<std::string, size_t> letter_counts_;  // By target.
  std::vector<Lane> lanes_;
  std::vector<Slot> spare_;  // Finished entries, kept so that new actions can reuse their memory.
  boost::unordered_flat_set<size_t> taken_;
  Ticket submitted_ = 0;
  SinkFigures figures_;
};

}  // namespace tailrace
