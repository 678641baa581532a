// Tools for coroutines on the event loop. Asio is slow to compile, so only the files that do I/O include this one.
//
// g++ 12 destroys some temporaries of a co_await expression twice, among them aggregates and lambdas that own memory.
// Give such an argument a name first. A coroutine's reference parameters must outlive it, as they do for a caller
// that awaits it at once.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <memory>
#include <optional>

#include "lib/base/event_loop.hpp"
#include "lib/base/wait.hpp"

namespace tailrace {

namespace asio = boost::asio;
using boost::system::error_code;

template <typename T = void>
using Async = asio::awaitable<T>;

inline constexpr auto kForever = Clock::duration::max();

// The completion token for an operation that is awaited, and that reports to `error` in place of throwing.
inline auto into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

// Each starts a coroutine, from any thread. An exception that escapes from it ends the process.
void spawn_detached(Async<> work);
[[nodiscard]] AsyncTask spawn(std::function<Async<>(const std::stop_token&)> work);

// For threads other than the loop's: waits for `work`, and returns or throws what it does.
void run_on_loop(Async<> work);

template <typename T>
Async<> store_result(Async<T> work, std::optional<T>& result) {
  T value = co_await std::move(work);
  result.emplace(std::move(value));
}

template <typename T>
T run_on_loop(Async<T> work) {
  std::optional<T> result;
  run_on_loop(store_result(std::move(work), result));
  return std::move(*result);
}

// Runs `work`, which may block, on a thread of its own, and throws what it throws.
Async<> run_on_thread(const std::function<void()>& work);

// Turns an exception of `work` into a warning.
Async<> log_failure(Async<> work);

// Returns early on a stop request.
Async<> async_sleep(Clock::duration span, const std::stop_token& stop);

// Bounds a coroutine's wait. At the time-out or on a stop request it calls `interrupt` on the loop, unless it has been
// destroyed by then. It must be made and destroyed on the loop.
class Watchdog {
 public:
  Watchdog(Clock::duration longest, const std::stop_token& stop, std::function<void()> interrupt);
  Watchdog(const Watchdog&) = delete;

 private:
  struct State;
  std::shared_ptr<State> state_;
  std::stop_callback<std::function<void()>> on_stop_;
};

// Wakes the one coroutine that waits on it. Any thread may notify, and a notification that comes early is kept.
class AsyncWakeup {
 public:
  AsyncWakeup();

  void notify() const;
  Async<> wait();
  // Returns false if the time-out or a stop request came first.
  Async<bool> wait(Clock::duration longest, const std::stop_token& stop);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace tailrace
