#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/buffer.hpp"

namespace tailrace {

// A name that documents are written to: an alias or an index. It lives as long as the engine.
struct Target {
  explicit Target(std::string target_name);

  const std::string name;
  const std::string opening;  // {"_index":"name","_id":
  const size_t hash;
  // If set, the sink must refuse a write after the alias was deleted, and not create a plain index under its name.
  std::atomic<bool> is_alias = false;
  // Set for a new generation that nobody searches yet. A document that it refuses must not stop the service.
  std::atomic<bool> is_generation = false;
};

// Actions are numbered from 1 as they are submitted. A ticket stands for that action and all before it.
using Ticket = uint64_t;

enum class Verb : uint8_t {
  index,
  update,
  erase,
  reject,  // A row that makes no document. It keeps its place in the order, and ends as a dead letter.
};

struct Address {
  const Target* target = nullptr;
  std::string_view id;
  std::string_view routing;  // Empty for none.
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
  void append(const Action& action);

  Action operator[](size_t at) const;
  Verb verb(size_t at) const { return entries_[at].verb; }
  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  size_t size_bytes() const { return lines_.size() + names_.size() + entries_.size() * sizeof(Entry); }
  // The bulk lines of all actions except rejections.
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
    Verb verb;
  };

  void add_entry(Verb verb, const Address& address);
  void open(Verb verb, const Address& address, std::string_view pipeline);

  Buffer lines_;
  Buffer names_;  // For each action its id, its routing and any reason, unescaped.
  std::vector<Entry> entries_;
};

}  // namespace tailrace
