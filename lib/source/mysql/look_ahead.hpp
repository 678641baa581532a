#pragma once

#include <future>

#include "lib/source/mysql/row_skipper.hpp"

namespace tailrace::mysql {

// Reads a part of the binlog for its statements, on a thread of its own, so that the caller can set up the indices
// meanwhile.
class LookAhead : binlog::Handler {
 public:
  using Visitor = std::function<void(const binlog::Statement&)>;

  // It gets into the first transaction before it returns, so that a wrong `start` is refused before anything is set up.
  LookAhead(Session& session, DumpStart start, Position end, Visitor visit, const std::stop_token& stop);
  ~LookAhead() override { stop_.request_stop(); }

  // Returns when all statements are visited, or throws what the reading threw.
  void finish() { rest_.get(); }

 private:
  void statement(const binlog::Statement& statement) override { visit_(statement); }
  bool advance();
  bool is_past_start() const;

  const Server server_;
  DumpStart start_;  // Of the stream.
  const Position end_;
  const Visitor visit_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> pass_on_stop_;
  std::optional<RowSkipper> skipper_;
  std::optional<EventStream> stream_;  // It takes over where the skipper stops.
  std::future<void> rest_;
};

}  // namespace tailrace::mysql
