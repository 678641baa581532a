// The event loop, as code without coroutines sees it. The coroutines' own tools are in async.hpp.
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <stop_token>

namespace boost::asio {
class io_context;
}

namespace tailrace {

// Owns a coroutine on the event loop as std::jthread owns a thread: the destructor requests a stop and waits for the
// end. It must therefore not be destroyed on the loop.
class AsyncTask {
 public:
  AsyncTask() = default;
  AsyncTask(std::stop_source stop, std::future<void> ended) : stop_{std::move(stop)}, ended_{std::move(ended)} {}
  AsyncTask(AsyncTask&&) = default;
  AsyncTask& operator=(AsyncTask&& other) noexcept {
    std::swap(stop_, other.stop_);
    std::swap(ended_, other.ended_);
    return *this;
  }
  ~AsyncTask() {
    stop_.request_stop();
    if (ended_.valid()) ended_.wait();
  }

 private:
  std::stop_source stop_{std::nostopstate};
  std::future<void> ended_;
};

// One io_context and the one thread that runs it. Whatever blocks on that thread holds up the binlog, the control
// socket, the status server, signals and timers alike.
class EventLoop {
 public:
  // The first call starts the loop, which then runs until the process ends.
  static EventLoop& instance();

  boost::asio::io_context& context() const { return context_; }

  // Calls `action` on the loop.
  void post(std::function<void()> action) const;
  // Calls `action` on the loop after `delay`, unless the task is destroyed first.
  [[nodiscard]] AsyncTask after(std::chrono::steady_clock::duration delay, std::function<void()> action) const;
  // Calls `work` now and after each `pause`. It runs on another thread, so it may block.
  [[nodiscard]] AsyncTask repeat(std::chrono::steady_clock::duration pause, std::function<void()> work) const;

 private:
  EventLoop();

  boost::asio::io_context& context_;
};

}  // namespace tailrace
