#include "lib/base/event_loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <thread>

#include "lib/base/async.hpp"

namespace tailrace {
namespace {

Async<> call_after(Clock::duration delay, const std::function<void()>& action, const std::stop_token& stop) {
  co_await async_sleep(delay, stop);
  if (!stop.stop_requested()) action();
}

Async<> call_repeatedly(Clock::duration pause, const std::function<void()>& work, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    co_await log_failure(run_on_thread(work));
    co_await async_sleep(pause, stop);
  }
}

}  // namespace

// The context is never destroyed, because a signal or an abandoned name lookup may still reach it during exit.
EventLoop::EventLoop() : context_{*new asio::io_context{1}} {
  std::thread{[&context = context_] {
    const auto keep_running = asio::make_work_guard(context);
    context.run();
  }}.detach();
}

EventLoop& EventLoop::instance() {
  static EventLoop loop;
  return loop;
}

void EventLoop::post(std::function<void()> action) const { asio::post(context_, std::move(action)); }

AsyncTask EventLoop::after(Clock::duration delay, std::function<void()> action) const {
  return spawn([delay, action = std::move(action)](const auto& stop) { return call_after(delay, action, stop); });
}

AsyncTask EventLoop::repeat(Clock::duration pause, std::function<void()> work) const {
  return spawn([pause, work = std::move(work)](const auto& stop) { return call_repeatedly(pause, work, stop); });
}

}  // namespace tailrace
