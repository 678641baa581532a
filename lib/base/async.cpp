#include "lib/base/async.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/steady_timer.hpp>
#include <thread>

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

// The future is ready once `work` has ended and its local variables are gone.
std::future<void> launch(Async<> work) {
  std::promise<void> ended;
  auto future = ended.get_future();
  asio::co_spawn(EventLoop::instance().context(), std::move(work),
                 [ended = std::move(ended)](const std::exception_ptr& failure) mutable {
                   if (failure) std::rethrow_exception(failure);
                   ended.set_value();
                 });
  return future;
}

// Its parameters keep the function and the token alive for the coroutine that refers to them.
Async<> call_with_token(std::function<Async<>(const std::stop_token&)> work, std::stop_token stop) {
  const auto owned_work = std::move(work);
  const auto owned_stop = std::move(stop);
  co_await owned_work(owned_stop);
}

Async<> store_failure(Async<> work, std::exception_ptr& failure) {
  try {
    co_await std::move(work);
  } catch (...) {
    failure = std::current_exception();
  }
}

}  // namespace

void spawn_detached(Async<> work) { launch(std::move(work)); }

AsyncTask spawn(std::function<Async<>(const std::stop_token&)> work) {
  const std::stop_source stop;
  return {stop, launch(call_with_token(std::move(work), stop.get_token()))};
}

void run_on_loop(Async<> work) {
  std::exception_ptr failure;
  launch(store_failure(std::move(work), failure)).wait();
  if (failure) std::rethrow_exception(failure);
}

Async<> run_on_thread(const std::function<void()>& work) {
  AsyncWakeup ended;
  std::exception_ptr failure;
  const std::jthread thread{[&] {
    try {
      work();
    } catch (...) {
      failure = std::current_exception();
    }
    ended.notify();
  }};
  co_await ended.wait();
  if (failure) std::rethrow_exception(failure);
}

Async<> log_failure(Async<> work) {
  try {
    co_await std::move(work);
  } catch (const std::exception& failure) {
    log::warning("{}", failure.what());
  }
}

Async<> async_sleep(Clock::duration span, const std::stop_token& stop) {
  AsyncWakeup never;
  co_await never.wait(span, stop);
}

struct Watchdog::State {
  explicit State(std::function<void()> action) : interrupt{std::move(action)} {}

  std::function<void()> interrupt;
  asio::steady_timer timer{EventLoop::instance().context()};
};

// A stop request cancels the timer, so both causes end in the timer's handler.
Watchdog::Watchdog(Clock::duration longest, const std::stop_token& stop, std::function<void()> interrupt)
    : state_{std::make_shared<State>(std::move(interrupt))}, on_stop_{stop, [weak = std::weak_ptr{state_}] {
                                                                        EventLoop::instance().post([weak] {
                                                                          if (const auto state = weak.lock())
                                                                            state->timer.cancel();
                                                                        });
                                                                      }} {
  state_->timer.expires_after(longest);
  state_->timer.async_wait([weak = std::weak_ptr{state_}](error_code) {
    if (const auto state = weak.lock()) state->interrupt();
  });
}

// The timer never expires. Cancelling it is what resumes the coroutine.
struct AsyncWakeup::State {
  asio::steady_timer timer{EventLoop::instance().context(), Clock::time_point::max()};
  bool notified = false;
};

AsyncWakeup::AsyncWakeup() : state_{std::make_shared<State>()} {}

void AsyncWakeup::notify() const {
  EventLoop::instance().post([state = state_] {
    state->notified = true;
    state->timer.cancel();
  });
}

Async<> AsyncWakeup::wait() {
  error_code cancelled;
  if (!state_->notified) co_await state_->timer.async_wait(into(cancelled));
  state_->notified = false;
}

Async<bool> AsyncWakeup::wait(Clock::duration longest, const std::stop_token& stop) {
  const Watchdog watchdog{longest, stop, [this] { state_->timer.cancel(); }};
  error_code cancelled;
  if (!state_->notified) co_await state_->timer.async_wait(into(cancelled));
  co_return std::exchange(state_->notified, false);
}

}  // namespace tailrace
