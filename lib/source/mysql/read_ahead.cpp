#include "lib/source/mysql/read_ahead.hpp"

#include "protocol/byte_reader.hpp"

namespace tailrace::mysql {
namespace {

// Enough to keep the decoder busy while this thread waits its turn on a core.
constexpr size_t kReadAheadBytes = 3 << 20;

}  // namespace

void ReadAhead::receive() {
  std::exception_ptr failure;
  try {
    while (const auto event = connection_.next_event()) {
      std::unique_lock lock{mutex_};
      if (!changed_.wait(lock, stop_.get_token(), [&] { return received_.size() < kReadAheadBytes; })) throw Stopped{};
      const uint64_t size = event->size();
      received_.append({reinterpret_cast<const char*>(&size), sizeof size});
      received_.append(*event);
      const bool is_due = !connection_.event_buffered() || received_.size() >= kReadAheadBytes;
      lock.unlock();
      if (is_due) changed_.notify_all();
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::scoped_lock lock{mutex_};
  ended_ = true;
  failure_ = failure;
  changed_.notify_all();
}

std::optional<std::string_view> ReadAhead::next_event() {
  if (given_bytes_ == taken_.size()) {
    if (!receiver_.joinable()) receiver_ = std::jthread{[this] { receive(); }};
    taken_.clear();
    given_bytes_ = 0;
    std::unique_lock lock{mutex_};
    changed_.wait(lock, [&] { return !received_.empty() || ended_; });
    if (received_.empty() && failure_) std::rethrow_exception(failure_);
    if (received_.empty()) return std::nullopt;
    std::swap(taken_, received_);
    lock.unlock();
    changed_.notify_all();
  }
  ByteReader in{taken_.view(given_bytes_)};
  const auto event = in.bytes(in.u64("an event's size"), "an event");
  given_bytes_ = taken_.size() - in.remaining();
  return event;
}

bool ReadAhead::event_buffered() {
  if (given_bytes_ < taken_.size()) return true;
  const std::scoped_lock lock{mutex_};
  return !received_.empty();
}

}  // namespace tailrace::mysql
