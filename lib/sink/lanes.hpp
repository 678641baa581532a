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
#include "lib/sink/written_documents.hpp"
#include "protocol/bulk_reply.hpp"

namespace tailrace {

// Orders actions into bulk requests and settles their replies. It has no I/O, clock or lock, so a simulation can
// drive it.
//
// An id always takes the same lane, a lane has one request in flight, and a request holds one action for an id.
// Retrying any part of a request therefore reorders nothing, and all of its actions can share one version.
//
// The actions of jobs wait in a queue of their own, so that a change can pass them.
class Lanes {
 public:
  struct Limits {
    size_t lanes = 2;
    size_t batch_bytes = 4 << 20;
    size_t dead_letters = 10'000;  // For each live index.
    size_t digests = 1 << 18;      // Of written documents, at 16 bytes each.
  };

  // When the actions that an index fails go into Settlement::returned, together with all that wait for that target.
  enum class Returning { never, if_all_failed, always };

  struct Request {
    size_t actions = 0;    // It is 0 if the lane took none that are sent.
    size_t job_bytes = 0;  // What jobs contribute to it.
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

  // Replaces a waiting action with the same address, or else appends to the queue.
  void push(const Action& action, Purpose purpose);

  bool ready(size_t lane) const;
  // Writes the lane's next request into `body`, with the changes first. Jobs get `job_share` bytes more of it than the
  // changes do. Send the request with require_alias=true. Call settle() afterwards, even for an empty one.
  Request take(size_t lane, Buffer& body, size_t job_share = SIZE_MAX);
  Settlement settle(size_t lane, const bulk::Reply& reply, int64_t now, Returning returning);
  Ticket submitted() const { return submitted_; }
  // Every action up to this one is acknowledged, returned or among the dead letters.
  Ticket delivered() const;
  bool has_waiting_jobs() const;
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
    bool is_behind = false;  // It is in Lane::behind, or was taken from there.
    bool is_repair = false;
    WrittenDocuments::Digest digest;  // Set when it is taken.

    DocumentRef ref() const { return {id, routing, member}; }
    bool gives_way_to(const Action& later) const;
    size_t cost_bytes() const { return 2 * sizeof(Queued) + id.size() + routing.size() + text.capacity(); }
  };
  using Slot = std::unique_ptr<Queued>;

  // The queues are ordered by ticket. A hash collision is harmless: it only keeps two ids out of the same request.
  struct Lane {
    std::deque<Slot> waiting;
    // Actions of jobs that were never sent. No later action has the hash of one of them, so passing them is safe.
    std::deque<Slot> behind;
    std::vector<Slot> in_flight;  // In the order of the request.
    Ticket first_in_flight = 0;
    boost::unordered_flat_map<size_t, Queued*> newest;  // By hash, among those that have not been sent yet.
    size_t limit_bytes = 0;
    size_t request_bytes = 0;
  };

  Queued& append_to(std::deque<Slot>& queue, const Address& address, size_t hash);
  static void bring_forward(Queued& action, Lane& lane);
  void drop_if_unchanged(Queued& action);
  Request fill_request(Lane& lane, size_t job_share);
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
  WrittenDocuments written_{limits_.digests};
  Ticket submitted_ = 0;
  SinkFigures figures_;
};

}  // namespace tailrace
