#pragma once

#include <functional>
#include <memory>
#include <stop_token>

#include "lib/model/actions.hpp"
#include "lib/model/dead_letters.hpp"
#include "lib/sink/index_client.hpp"

namespace tailrace {

// Actions that the sink gives back, because their target takes no writes while others do.
struct Returned {
  const Target* target = nullptr;
  std::string cause;
  bool refuses_documents = false;  // The target works, but has made too many dead letters.
  std::set<DocumentRef> written;
  std::set<DocumentRef> deleted;
};

struct SinkFigures {
  uint64_t written = 0;
  uint64_t deleted = 0;
  uint64_t coalesced = 0;
  uint64_t unchanged = 0;  // Writes that were dropped, because the index had that very document.
  uint64_t retried = 0;
  uint64_t requests = 0;
  uint64_t dropped = 0;  // Rows that made no document, in a sink that keeps no dead letters.
  size_t held_bytes = 0;
};

// Where documents go. Thread-safe.
//
// Every action is acknowledged, becomes a dead letter or is returned. Until then it counts as not delivered.
class Sink {
 public:
  // The sink calls these on the thread of run(). They must not call back into the sink.
  struct Hooks {
    std::function<bool()> may_send;  // False while we are not sure that the state is still ours.
    std::function<void()> ceiling_needed;
    // If this is not set, the sink keeps retrying the actions, and those behind them wait.
    std::function<void(Returned)> take_back;
  };

  struct Load {
    double fill = 0;                // The part of the buffers that is in use. At 1, wait_for_room() waits.
    bool has_waiting_jobs = false;  // Some actions of jobs have not been sent yet.
  };

  virtual ~Sink() = default;

  // Call it once, before anything is submitted.
  virtual void set_hooks(const Hooks& /*hooks*/) {}
  // Sends until it is stopped. Throws if a live index refuses a document that may not become a dead letter.
  virtual void run(const std::stop_token& /*stop*/) {}
  virtual std::unique_ptr<IndexClient> connect() = 0;

  // It does not wait: call wait_for_room() first.
  virtual void submit(const Actions& actions, Purpose purpose) = 0;
  virtual void wait_for_room(const std::stop_token& /*stop*/) {}
  virtual Load load() { return {}; }
  virtual Ticket submitted() = 0;
  virtual Ticket delivered() = 0;
  // Makes what is delivered survive a crash of this machine.
  virtual void sync() {}

  virtual DeadLetters dead_letters() { return {}; }
  // Forgets the dead letter of this document or, with none, all of the target's dead letters.
  virtual void drop_dead_letters(const std::string& /*target*/, const std::optional<DocumentRef>& /*document*/) {}

  // The sink uses no version above the ceiling that a checkpoint has stored. See Versions.
  virtual uint64_t wanted_ceiling() { return 0; }
  virtual void ceiling_stored(uint64_t /*ceiling*/) {}

  virtual SinkFigures figures() = 0;
};

}  // namespace tailrace
