#include "lib/source/mysql/read_ahead.hpp"

#include <boost/asio/post.hpp>

#include "lib/source/mysql/async_connection.hpp"
#include "protocol/byte_reader.hpp"

namespace tailrace::mysql {
namespace {

// Enough to keep the decoder busy while the loop waits its turn on a core.
constexpr size_t kReadAheadBytes = 3 << 20;

}  // namespace

// The events between the coroutine that receives them and the thread that decodes them. That thread holds the lock
// only to swap two buffers, so it never keeps the loop waiting.
class ReadAhead::Queue {
 public:
  Queue(AsyncConnection& connection, std::stop_token stop)
      : connection_{connection}, stop_{std::move(stop)}, receiving_{spawn([this](const std::stop_token&) {
          return receive_until_end();
        })} {}

  // Waits for events, and swaps all of them into `empty`. False at the end of the stream.
  bool take(Buffer& empty) {
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !events_.empty() || ended_; });
    if (events_.empty() && failure_) std::rethrow_exception(failure_);
    std::swap(empty, events_);
    lock.unlock();
    if (is_full(empty)) has_room_.notify();
    return !empty.empty();
  }

  bool empty() {
    const std::scoped_lock lock{mutex_};
    return events_.empty();
  }

 private:
  enum class Next { read, wait_for_room, end };

  static bool is_full(const Buffer& events) { return events.size() >= kReadAheadBytes; }

  Async<> receive_until_end() {
    std::exception_ptr failure;
    try {
      co_await receive();
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock{mutex_};
    ended_ = true;
    failure_ = std::move(failure);
    changed_.notify_one();
  }

  Async<> receive() {
    while (true) {
      throw_if_stopped(stop_);
      co_await connection_.receive();
      const Next next = append_events();
      if (next == Next::end) co_return;
      changed_.notify_one();
      if (next == Next::wait_for_room) {
        co_await has_room_.wait(kForever, stop_);
      } else {
        // A busy server always has more to read, and the loop's other coroutines need their turn.
        co_await asio::post(EventLoop::instance().context(), asio::use_awaitable);
      }
    }
  }

  Next append_events() {
    const std::scoped_lock lock{mutex_};
    while (!is_full(events_)) {
      std::optional<std::string_view> event;
      if (!connection_.take_packet([&](auto packet) { event = read_event(packet); })) return Next::read;
      if (!event) return Next::end;
      const uint64_t size = event->size();
      events_.reserve(sizeof size + size);  // If memory runs out, no size is left without its event.
      events_.append({reinterpret_cast<const char*>(&size), sizeof size});
      events_.append(*event);
    }
    return Next::wait_for_room;
  }

  AsyncConnection& connection_;
  const std::stop_token stop_;
  AsyncWakeup has_room_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Buffer events_;
  bool ended_ = false;
  std::exception_ptr failure_;

  AsyncTask receiving_;
};

ReadAhead::ReadAhead(const SourceConfig& source, const std::stop_token& stop)
    : pass_on_stop_{stop, [this] { stop_.request_stop(); }}, connection_{source, stop_.get_token()} {}

// The queue then waits for its coroutine to end.
ReadAhead::~ReadAhead() { stop_.request_stop(); }

std::optional<std::string_view> ReadAhead::next_event() {
  if (given_bytes_ == taken_.size()) {
    if (!queue_) queue_ = std::make_unique<Queue>(*connection_.async_, stop_.get_token());
    taken_.clear();
    given_bytes_ = 0;
    if (!queue_->take(taken_)) return std::nullopt;
  }
  ByteReader in{taken_.view(given_bytes_)};
  const auto event = in.bytes(in.u64("an event's size"), "an event");
  given_bytes_ = taken_.size() - in.remaining();
  return event;
}

bool ReadAhead::event_buffered() { return given_bytes_ < taken_.size() || (queue_ && !queue_->empty()); }

}  // namespace tailrace::mysql
