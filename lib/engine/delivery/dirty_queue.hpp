#pragma once

#include <deque>

#include "lib/base/wait.hpp"
#include "lib/model/actions.hpp"
#include "lib/model/job.hpp"
#include "lib/sink/sink.hpp"

namespace tailrace {

// Carries dirty keys from a feed to the reader. They are not stored, so the checkpoint's position waits until their
// documents are delivered. Each push has a number, which stands for that push and all earlier ones. Thread-safe.
class DirtyQueue {
 public:
  struct Taken {
    DirtyKeys dirty;
    uint64_t number = 0;
  };

  // No further position passes until the sink has all that was submitted or pushed by its end.
  class Hold {
   public:
    Hold(DirtyQueue& queue, Sink& sink);
    Hold(const Hold&) = delete;
    ~Hold();

   private:
    DirtyQueue& queue_;
    Sink& sink_;
    uint64_t number_ = 0;
  };

  explicit DirtyQueue(Wakeup& reader) : reader_{reader} {}

  void wait_for_room(const std::stop_token& stop);
  void push(DirtyKeys dirty);
  uint64_t pushed() const;
  size_t size() const;

  // Takes all waiting keys. The reader must then call done(), or put_back() with the keys that it did not write.
  std::optional<Taken> take();
  void done(uint64_t number, Ticket ticket);
  void put_back(DirtyKeys rest);
  // Drops the keys of `to`, and gives it the keys of `from`. If `from` is empty, it only drops.
  void retarget(const std::string& from, const std::string& to);

  // Returns the number of the last push whose documents are all delivered.
  uint64_t settle(Ticket delivered);

 private:
  Wakeup& reader_;
  mutable std::mutex mutex_;
  std::condition_variable_any room_;
  DirtyKeys waiting_;
  size_t being_read_ = 0;  // How many keys the reader has taken.
  uint64_t pushed_ = 0;
  uint64_t taken_ = 0;
  uint64_t settled_ = 0;
  std::deque<std::pair<uint64_t, Ticket>> written_;
  struct Held {
    uint64_t settled = 0;  // When the hold began.
    Ticket until = std::numeric_limits<Ticket>::max();
    uint64_t last_push = 0;  // Work that fails under a hold leaves its keys here.
  };
  std::map<uint64_t, Held> holds_;  // By the number of the push that each stands for.
};

}  // namespace tailrace
