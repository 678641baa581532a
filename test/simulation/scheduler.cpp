#include "test/simulation/scheduler.hpp"

#include <cxxabi.h>
#include <ucontext.h>

#include <array>
#include <cstdio>

// These are null unless AddressSanitizer is linked in. It has to know which stack is in use.
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, size_t size);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** bottom, size_t* size);

namespace tailrace::simulation {
namespace {

using Stack = std::array<char, 256 << 10>;

Scheduler* the_scheduler = nullptr;

// What the C++ ABI keeps for each thread. A fiber needs its own, as it may wait in a handler or while it unwinds.
struct ExceptionState {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

ExceptionState exchange_exception_state(const ExceptionState& next) {
  return std::exchange(*reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals()), next);
}

// New memory would cost page faults in every seed.
std::vector<std::unique_ptr<Stack>> spare_stacks;

}  // namespace

struct Scheduler::Fiber {
  Clock::time_point ready_at() const { return group == nullptr ? deadline : std::max(deadline, group->frozen_until); }

  uint64_t id = 0;
  Group* group = nullptr;
  std::function<void()> work;
  const void* event = nullptr;
  Clock::time_point deadline;
  size_t locks = 0;
  bool has_ended = false;

  std::unique_ptr<Stack> stack;
  ucontext_t context{};
  ExceptionState exceptions;
  const void* stack_bottom = nullptr;  // These three are for AddressSanitizer.
  size_t stack_size = 0;
  void* fake_stack = nullptr;
};

Scheduler::Scheduler(Dice& dice) : dice_{dice} {
  running_ = fibers_.emplace_back(std::make_unique<Fiber>()).get();
  the_scheduler = this;
}

Scheduler::~Scheduler() { the_scheduler = nullptr; }

Scheduler* Scheduler::instance() { return the_scheduler; }

void Scheduler::enter(Group& group) { running_->group = &group; }

uint64_t Scheduler::start(std::function<void()> work) {
  Fiber& fiber = *fibers_.emplace_back(std::make_unique<Fiber>(Fiber{++last_id_, running_->group, std::move(work)}));
  if (spare_stacks.empty()) spare_stacks.push_back(std::make_unique<Stack>());
  fiber.stack = std::move(spare_stacks.back());
  spare_stacks.pop_back();
  getcontext(&fiber.context);
  fiber.stack_bottom = fiber.context.uc_stack.ss_sp = fiber.stack->data();
  fiber.stack_size = fiber.context.uc_stack.ss_size = fiber.stack->size();
  makecontext(&fiber.context, enter_fiber, 0);
  return fiber.id;
}

void Scheduler::enter_fiber() noexcept {
  Scheduler& scheduler = *the_scheduler;
  scheduler.finish_switch();
  Fiber& fiber = *scheduler.running_;
  fiber.work();
  fiber.work = nullptr;
  fiber.has_ended = true;
  scheduler.notify(&fiber);
  scheduler.wait(nullptr);
}

void Scheduler::join(uint64_t id) {
  const auto has_id = [&](const auto& fiber) { return fiber->id == id; };
  Fiber& fiber = **std::ranges::find_if(fibers_, has_id);
  while (!fiber.has_ended) wait(&fiber);
  spare_stacks.push_back(std::move(fiber.stack));
  std::erase_if(fibers_, has_id);
}

void Scheduler::wait(const void* event, Clock::time_point deadline) {
  running_->event = event;
  running_->deadline = deadline;
  if (Fiber& next = pick_next(); &next != running_) switch_to(next);
  running_->event = nullptr;
}

void Scheduler::notify(const void* event) {
  for (const auto& fiber : fibers_) {
    if (fiber->event == event) fiber->deadline = {};
  }
}

void Scheduler::note_lock() { ++running_->locks; }

void Scheduler::note_unlock() {
  if (--running_->locks > 0 || running_->group == nullptr || !dice_.chance(preempt_percent_)) return;
  // Now and then a thread is held up for long enough that whole requests come and go.
  wait(nullptr, now_ + (dice_.below(500) == 0 ? 300ms : dice_.one_of({20us, 20us, 200us, 2000us})));
}

// Each of the fibers that are ready is as likely as the others.
Scheduler::Fiber& Scheduler::pick_next() {
  auto earliest = Clock::time_point::max();
  Fiber* next = nullptr;
  size_t ready = 0;
  for (const auto& fiber : fibers_) {
    const auto ready_at = std::max(fiber->ready_at(), now_);
    if (ready_at > earliest) continue;
    ready = std::exchange(earliest, ready_at) == ready_at ? ready + 1 : 1;
    if (ready == 1 || dice_.below(ready) == 0) next = fiber.get();
  }
  if (earliest == Clock::time_point::max()) {
    std::fputs("all threads of the simulation wait for each other\n", stderr);
    std::abort();
  }
  now_ = earliest;
  return *next;
}

void Scheduler::switch_to(Fiber& next) {
  Fiber& self = *std::exchange(running_, &next);
  previous_ = &self;
  self.exceptions = exchange_exception_state(next.exceptions);
  if (__sanitizer_start_switch_fiber != nullptr)
    __sanitizer_start_switch_fiber(self.has_ended ? nullptr : &self.fake_stack, next.stack_bottom, next.stack_size);
  swapcontext(&self.context, &next.context);
  finish_switch();
}

void Scheduler::finish_switch() {
  if (__sanitizer_finish_switch_fiber != nullptr)
    __sanitizer_finish_switch_fiber(running_->fake_stack, &previous_->stack_bottom, &previous_->stack_size);
}

}  // namespace tailrace::simulation
