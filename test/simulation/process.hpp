#pragma once

#include "lib/state/checkpoint.hpp"
#include "lib/state/lease.hpp"
#include "test/simulation/sink.hpp"

namespace tailrace::simulation {

class World;

// The document in the state index.
struct StateRecord {
  size_t revision = 0;
  size_t owner = 0;  // Zero for none.
  std::string text;
  std::shared_ptr<const Checkpoint> checkpoint;  // What the text was made from.
};

// One `tailrace sync`. Its parts are the product's own; what stands in for the product is the loop of each thread,
// cut into steps, and the IndexStore.
class Process : public std::enable_shared_from_this<Process> {
 public:
  Process(World& world, size_t name);
  ~Process();

  // Lets one of its threads take a step.
  void step();
  bool holds_lease() const;
  bool has_ended() const { return ended_; }

 private:
  struct Parts;

  // `on_answer` runs in a later step, if this process lives to take it.
  void ask(std::function<Answer()> serve, std::function<void(Answer&)> on_answer);
  void take_an_answer();

  void keep_state();
  void stand_by();
  void save();
  void write_state(StateRecord record, std::function<void()> on_written);

  void feed();
  void send();
  void read();
  void write_dirty();
  void step_jobs();

  World& world_;
  const size_t name_;
  std::vector<std::function<void()>> answers_;
  bool ended_ = false;

  Lease lease_;
  StateRecord record_;  // As it was last written from here.
  bool writing_state_ = false;
  std::unique_ptr<Parts> parts_;  // Null for a standby.
};

}  // namespace tailrace::simulation
