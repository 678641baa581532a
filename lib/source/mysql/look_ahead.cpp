#include "lib/source/mysql/look_ahead.hpp"

namespace tailrace::mysql {

LookAhead::LookAhead(Session& session, DumpStart start, Position end, Visitor visit, const std::stop_token& stop)
    : server_{session.server()},
      start_{std::move(start)},
      end_{std::move(end)},
      visit_{std::move(visit)},
      pass_on_stop_{stop, [this] { stop_.request_stop(); }} {
  if (!start_.after && RowSkipper::suits(session)) skipper_.emplace(server_, start_.position, stop_.get_token());
  bool has_more = true;
  while (has_more && !is_past_start()) has_more = advance();
  rest_ = std::async(std::launch::async, [this, has_more]() mutable {
    while (has_more) has_more = advance();
  });
}

bool LookAhead::is_past_start() const {
  return skipper_ ? skipper_->position() > start_.position : stream_ && stream_->decoder().in_group();
}

// Passes a page of listed events, or one streamed event. Returns false at the end.
bool LookAhead::advance() {
  if (skipper_ && !skipper_->has_stopped()) {
    skipper_->advance();
    return skipper_->position() < end_;
  }
  if (skipper_) start_.position = skipper_->boundary();
  skipper_.reset();
  if (!stream_) stream_.emplace(server_, start_, std::nullopt, static_cast<Handler&>(*this), stop_.get_token());
  if (stream_->advance()) return stream_->decoder().position() < end_;
  // A stream that starts by GTID may skip to the end silently. Any other stream that ends early was cut off.
  if (!start_.after) throw Outage{"the server ended the binlog early"};
  return false;
}

}  // namespace tailrace::mysql
