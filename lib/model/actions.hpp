#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/model/keys.hpp"
#include "protocol/buffer.hpp"

namespace tailrace {

// A name that documents are written to: an alias or an index. It lives as long as the engine.
//
// The engine takes a whole family for one target. Just before the sink, each action goes on to its member's target.
struct Target {
  explicit Target(std::string target_name, const Target* its_family = nullptr);

  // The target that the rules name.
  const Target& owner() const { return family != nullptr ? *family : *this; }
  // Call it whenever the index may hold something other than what was written to it. See WrittenDocuments.
  void forget_writes() const { ++owner().epoch; }

  const std::string name;
  const Target* const family;  // Set for a member.
  const std::string opening;   // {"_index":"name","_id":
  const size_t hash;
  // If set, the sink must refuse a write after the alias was deleted, and not create a plain index under its name.
  std::atomic<bool> is_alias = false;
  // Set for a new generation that nobody searches yet. A document that it refuses must not stop the service.
  std::atomic<bool> is_generation = false;
  mutable std::atomic<uint64_t> epoch = 0;  // Counts the calls of forget_writes().
};

// Actions are numbered from 1 as they are submitted. A ticket stands for that action and all before it.
using Ticket = uint64_t;

enum class Verb : uint8_t {
  index,
  update,
  erase,
  reject,   // A row that makes no document. It keeps its place in the order, and ends as a dead letter.
  dismiss,  // An action that would change no index. It keeps its place too, and only clears a dead letter.
};

inline bool is_sent(Verb verb) { return verb != Verb::reject && verb != Verb::dismiss; }
inline bool is_delete(Verb verb) { return verb == Verb::erase || verb == Verb::dismiss; }

// Why actions are sent.
enum class Purpose : uint8_t {
  known_change,      // The feed has brought a new row, or has shown that a column of the document differs.
  change,            // It may leave the document as it is.
  repairing_change,  // A change that has overtaken a repair, and so has to do its work.
  refresh,           // A job carries one change to many documents.
  repair,            // Any other job.
};

inline bool is_urgent(Purpose purpose) { return purpose != Purpose::refresh && purpose != Purpose::repair; }
// A repair is sent even if it seems to change nothing.
inline bool is_repair(Purpose purpose) { return purpose == Purpose::repair || purpose == Purpose::repairing_change; }

struct Address {
  const Target* target = nullptr;
  std::string_view id;
  std::string_view routing;  // Empty for none.
  std::string_view member;   // Empty unless the target is a family, or one of its members.

  DocumentRef ref() const { return {std::string{id}, std::string{routing}, std::string{member}}; }
};

struct Action {
  Verb verb;
  Address address;
  std::string_view head;  // The action line, with its newline. Versions are added when it is sent.
  std::string_view body;  // The document line with its newline, or the reason for a rejection.
};

// A sequence of actions, kept as ready bulk lines so that a dry run can print them as they are.
class Actions {
 public:
  // `write_body(Buffer&)` appends the document. If it throws, nothing is added.
  template <typename WriteBody>
  void put(Verb verb, const Address& address, std::string_view pipeline, WriteBody&& write_body) {
    open(verb, address, pipeline);
    try {
      write_body(lines_);
    } catch (...) {
      truncate(size() - 1);
      throw;
    }
    lines_.push_back('\n');
  }
  void erase(const Address& address) { open(Verb::erase, address, {}); }
  void reject(const Address& address, std::string_view reason);
  void dismiss(const Address& address) { add_entry(Verb::dismiss, address); }
  void append(const Action& action) { append(action, *action.address.target); }
  // Appends the same action for another target.
  void append(const Action& action, const Target& target);

  Action operator[](size_t at) const;
  Verb verb(size_t at) const { return entries_[at].verb; }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  // It may stay true after truncate().
  bool has_members() const { return has_members_; }
  size_t size_bytes() const { return lines_.size() + names_.size() + entries_.size() * sizeof(Entry); }
  // The bulk lines of the actions that are sent.
  std::string_view lines() const { return lines_.view(); }

  void truncate(size_t count);
  void clear();

 private:
  // Offsets into lines_ and names_. An entry ends where the next one starts.
  struct Entry {
    const Target* target;
    size_t line;
    size_t name;
    uint32_t head_size;
    uint32_t id_size;
    uint32_t routing_size;
    uint16_t member_size;
    Verb verb;
  };

  void add_entry(Verb verb, const Address& address);
  void open(Verb verb, const Address& address, std::string_view pipeline);

  Buffer lines_;
  Buffer names_;  // For each action its id, routing, member and any reason, unescaped.
  std::vector<Entry> entries_;
  bool has_members_ = false;
};

}  // namespace tailrace
