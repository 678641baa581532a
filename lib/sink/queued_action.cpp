#include "lib/sink/queued_action.hpp"

namespace tailrace {

// Left to their own destructors, the actions of a long chain would overflow the stack.
QueuedAction::~QueuedAction() {
  while (next) next = std::move(next->next);
}

void QueuedAction::assign(const Action& action) {
  const auto& [target, id, routing, member] = action.address;
  verb = action.verb;
  target_ = target;
  head_size_ = static_cast<uint32_t>(action.head.size());
  lines_size_ = action.head.size() + action.body.size();
  id_size_ = static_cast<uint32_t>(id.size());
  routing_size_ = static_cast<uint32_t>(routing.size());
  member_size_ = static_cast<uint32_t>(member.size());
  // A little extra is for the next action. Left to grow by itself, the string would double.
  if (const size_t size = lines_size_ + id.size() + routing.size() + member.size(); size > text_.size())
    text_ = std::string(size + size / 16, '\0');
  char* to = text_.data();
  for (const std::string_view part : {action.head, action.body, id, routing, member}) to = copy_bytes(part, to);
}

// An update keeps fields that a delete would have removed, so it cannot replace a waiting delete.
bool QueuedAction::gives_way_to(const Action& later) const {
  const auto& [target, id, routing, member] = later.address;
  const Address own = address();
  return own.target == target && own.id == id && own.routing == routing && own.member == member &&
         !(verb == Verb::erase && (later.verb == Verb::update || later.verb == Verb::reject));
}

Address QueuedAction::address() const {
  const char* const id = text_.data() + lines_size_;
  const char* const routing = id + id_size_;
  return {target_, {id, id_size_}, {routing, routing_size_}, {routing + routing_size_, member_size_}};
}

}  // namespace tailrace
