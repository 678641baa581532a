#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "lib/base/wait.hpp"
#include "test/simulation/model/dice.hpp"

namespace tailrace::simulation {

// Runs threads as fibers of the one real thread, in an order that the dice decide, and keeps the time that they see.
// Time passes when all of them wait. While a scheduler exists, runtime.cpp sends the standard library's calls here.
class Scheduler {
 public:
  // The threads of one process.
  struct Group {
    Clock::time_point frozen_until;
  };

  explicit Scheduler(Dice& dice);
  Scheduler(const Scheduler&) = delete;
  ~Scheduler();

  // Null if there is none.
  static Scheduler* instance();

  Clock::time_point now() const { return now_; }
  Dice& dice() { return dice_; }

  // The calling thread joins the group, as will all that it starts. Only threads in a group are preempted.
  void enter(Group& group);
  // Returns the new thread's id.
  uint64_t start(std::function<void()> work);
  void join(uint64_t id);

  // Lets others run until `event` is notified or the deadline comes.
  void wait(const void* event, Clock::time_point deadline = Clock::time_point::max());
  void notify(const void* event);

  void note_lock();
  // A thread that has let go of its last lock may be preempted.
  void note_unlock();

 private:
  struct Fiber;

  static void enter_fiber() noexcept;
  Fiber& pick_next();
  void switch_to(Fiber& next);
  void finish_switch();

  Dice& dice_;
  const size_t preempt_percent_ = dice_.one_of({1, 5, 20});
  Clock::time_point now_{24h};
  std::vector<std::unique_ptr<Fiber>> fibers_;
  Fiber* running_ = nullptr;
  Fiber* previous_ = nullptr;
  uint64_t last_id_ = 0;
};

}  // namespace tailrace::simulation
