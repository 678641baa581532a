// Gives the standard library's threads, locks, clocks and entropy to the scheduler, so that the product runs unchanged.
//
// A program's own definitions take precedence over those in the shared libstdc++. The pthread functions are wrapped by
// the linker instead, so that the C library and the sanitizers keep the real ones.
#include <pthread.h>

#include "test/simulation/scheduler.hpp"

namespace {

using tailrace::Clock;
using tailrace::simulation::Scheduler;

Scheduler& scheduler() { return *Scheduler::instance(); }

}  // namespace

extern "C" {

int __real_pthread_mutex_trylock(pthread_mutex_t* mutex);
int __real_pthread_mutex_unlock(pthread_mutex_t* mutex);

int __wrap_pthread_mutex_trylock(pthread_mutex_t* mutex) {
  const int error = __real_pthread_mutex_trylock(mutex);
  if (error == 0 && Scheduler::instance() != nullptr) scheduler().note_lock();
  return error;
}

int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  while (__wrap_pthread_mutex_trylock(mutex) != 0) scheduler().wait(mutex);
  return 0;
}

int __wrap_pthread_mutex_unlock(pthread_mutex_t* mutex) {
  const int error = __real_pthread_mutex_unlock(mutex);
  if (Scheduler::instance() == nullptr) return error;
  scheduler().notify(mutex);
  scheduler().note_unlock();
  return error;
}

// A null deadline never comes.
int __wrap_pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t,
                                  const timespec* deadline) {
  const auto until =
      deadline == nullptr
          ? Clock::time_point::max()
          : Clock::time_point{std::chrono::seconds{deadline->tv_sec} + std::chrono::nanoseconds{deadline->tv_nsec}};
  // The thread counts as holding the mutex throughout, so that it is not preempted before it waits.
  __real_pthread_mutex_unlock(mutex);
  scheduler().notify(mutex);
  scheduler().wait(condition, until);
  while (__real_pthread_mutex_trylock(mutex) != 0) scheduler().wait(mutex);
  return scheduler().now() < until ? 0 : ETIMEDOUT;
}

}  // extern "C"

void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  __wrap_pthread_cond_clockwait(native_handle(), lock.mutex()->native_handle(), CLOCK_MONOTONIC, nullptr);
}

void std::condition_variable::notify_one() noexcept { scheduler().notify(native_handle()); }
void std::condition_variable::notify_all() noexcept { scheduler().notify(native_handle()); }

void std::thread::_M_start_thread(_State_ptr state, void (*)()) {
  _M_id = id{scheduler().start([shared = std::shared_ptr<_State>{std::move(state)}] { shared->_M_run(); })};
}

void std::thread::join() {
  scheduler().join(native_handle());
  _M_id = id{};
}

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return Scheduler::instance() != nullptr ? scheduler().now() : time_point{};
}

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  return time_point{steady_clock::now().time_since_epoch()};
}

void std::random_device::_M_init(const std::string&) {}
void std::random_device::_M_fini() {}
std::random_device::result_type std::random_device::_M_getval() {
  return static_cast<result_type>(scheduler().dice().next());
}
