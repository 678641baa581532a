#pragma once

#include <exception>
#include <functional>
#include <list>

#include "lib/base/log_scope.hpp"
#include "lib/base/wait.hpp"

namespace tailrace {

// Threads that stop together. check() rethrows their first failure. Only the owner's thread may call the methods.
class ThreadGroup {
 public:
  // `owner` is notified whenever a thread ends.
  explicit ThreadGroup(Wakeup& owner) : owner_{owner} {}
  ThreadGroup(const ThreadGroup&) = delete;
  ~ThreadGroup() { stop(); }

  void start(std::function<void(const std::stop_token&)> work) {
    std::erase_if(members_, [](const Member& member) { return member.ended.load(); });
    Member& member = members_.emplace_back();
    member.thread =
        std::jthread{[this, &member, work = std::move(work), context = log::context()](const std::stop_token& stop) {
          const log::Scope scope{context};
          try {
            work(stop);
          } catch (const Stopped&) {
          } catch (...) {
            const std::scoped_lock lock{mutex_};
            if (!failure_) failure_ = std::current_exception();
          }
          member.ended = true;
          owner_.notify();
        }};
  }

  void stop() {
    for (Member& member : members_) member.thread.request_stop();
    members_.clear();
  }

  // Returns whether any thread is still running. Rethrows the first exception that one of them has thrown.
  bool check() {
    const bool working = std::ranges::any_of(members_, [](const Member& member) { return !member.ended; });
    const std::scoped_lock lock{mutex_};
    if (failure_) std::rethrow_exception(std::exchange(failure_, {}));
    return working;
  }

 private:
  struct Member {
    std::atomic<bool> ended = false;
    std::jthread thread;
  };

  Wakeup& owner_;
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::list<Member> members_;
};

}  // namespace tailrace
