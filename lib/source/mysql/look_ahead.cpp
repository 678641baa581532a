#include "lib/source/mysql/look_ahead.hpp"

namespace tailrace::mysql {

LookAhead::LookAhead(Session& session, DumpStart start, Position end, Visitor visit, const std::stop_token& stop)
    : server_{session.server()},
      start_{std::move(start)},
      visit_{std::move(visit)},
      pass_on_stop_{stop, [this] { stop_.request_stop(); }} {
  if (!start_.after && RowSkipper::suits(session)) skipper_.emplace(server_, start_.position, stop_.get_token());
  read_until(std::min(end, Position{start_.position.file, start_.position.offset + 1}));
  rest_ = std::async(std::launch::async, [this, end = std::move(end)] { read_until(end); });
}

void LookAhead::read_until(const Position& position) {
  if (skip_until(position)) return;
  if (!stream_) stream_.emplace(server_, start_, std::nullopt, static_cast<Handler&>(*this), stop_.get_token());
  while (stream_->decoder().position() < position) {
    if (stream_->advance()) continue;
    // A stream that starts by GTID may skip to the end silently. Any other stream that ends early was cut off.
    if (!start_.after) throw Outage{"the server ended the binlog early"};
    return;
  }
}

// Returns false if the stream has to read on.
bool LookAhead::skip_until(const Position& position) {
  if (!skipper_) return false;
  while (skipper_->position() < position && !skipper_->has_stopped()) skipper_->advance();
  if (skipper_->position() >= position) return true;
  start_.position = skipper_->boundary();
  skipper_.reset();
  return false;
}

}  // namespace tailrace::mysql
