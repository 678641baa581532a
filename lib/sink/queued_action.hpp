#pragma once

#include <memory>

#include "lib/model/actions.hpp"
#include "lib/sink/written_documents.hpp"

namespace tailrace {

// A copy of an action that waits for the sink. All its text is in one piece, since a full queue is far larger than the
// CPU's cache.
class QueuedAction {
 public:
  // The most that a request adds to an action's lines.
  static constexpr size_t kLongestAddedBytes = 82;

  enum class Stage : uint8_t {
    chained,  // An earlier action for its id is not finished.
    queued,
    taken,  // A lane has sent it at least once, so nothing may replace it.
  };

  ~QueuedAction();

  void assign(const Action& action);
  // Whether a later action may replace this one.
  bool gives_way_to(const Action& later) const;

  const Target& target() const { return *target_; }
  std::string_view lines() const { return {text_.data(), lines_size_}; }  // The head, then the body.
  size_t head_size() const { return head_size_; }
  Address address() const;
  size_t capacity() const { return text_.capacity(); }
  // It includes the entries that keep track of the action.
  size_t cost_bytes() const { return 2 * sizeof *this + capacity(); }

  Ticket ticket = 0;                   // If the action replaced others, this is the ticket of the first of them.
  size_t hash = 0;                     // Of the target, the member and the id.
  WrittenDocuments::Digest digest{};   // Set when it is taken.
  std::unique_ptr<QueuedAction> next;  // For the same id.
  Verb verb = Verb::dismiss;
  Stage stage = Stage::queued;
  bool is_behind = false;  // It belongs in the queue of jobs, or went from there into a request.
  bool is_repair = false;
  bool is_known_change = false;

 private:
  uint32_t head_size_ = 0;
  uint32_t id_size_ = 0;
  uint32_t routing_size_ = 0;
  uint32_t member_size_ = 0;
  size_t lines_size_ = 0;
  const Target* target_ = nullptr;
  std::string text_;  // The lines, the id, the routing and the member.
};

}  // namespace tailrace
