// Replaces the product's event loop, which would block the one real thread. The engine uses it only for timers.
#include "lib/base/wait.hpp"

namespace tailrace {

// The context is never used.
EventLoop::EventLoop() : context_{*reinterpret_cast<boost::asio::io_context*>(this)} {}

EventLoop& EventLoop::instance() {
  static EventLoop loop;
  return loop;
}

AsyncTask EventLoop::after(Clock::duration delay, std::function<void()> action) const {
  std::stop_source stop;
  std::jthread timer{[delay, action = std::move(action), token = stop.get_token()] {
    Wakeup{}.wait(delay, token);
    if (!token.stop_requested()) action();
  }};
  // The scheduler can wait for a thread, but not for a promise.
  return {std::move(stop), std::async(std::launch::deferred, [timer = std::move(timer)]() mutable { timer.join(); })};
}

}  // namespace tailrace
