#include "lib/engine/reader_loop.hpp"

namespace tailrace {
namespace {

// This is shorter than any server's wait_timeout.
constexpr auto kLongestIdleSession = 20s;

}  // namespace

ReaderLoop::ReaderLoop(const Parts& parts, Layout layout, JobRunner::ReportHandler on_report,
                       const std::stop_token& stop)
    : wakeup_{parts.wakeup},
      stop_{stop},
      layout_{std::move(layout)},
      reader_{parts.connect, layout_, stop,
              [this, &indices = parts.indices](const auto& plans) {
                indices.prepare(layout_, plans, Binding::lenient, stop_);
              }},
      index_client_{parts.sink.connect()},
      writer_{reader_,  parts.epoch, parts.targets,  parts.output, parts.sink,
              indices_, parts.dirty, parts.registry, stop},
      context_{parts.source,
               reader_,
               writer_,
               parts.sink,
               indices_,
               parts.registry,
               parts.repairs,
               [this, &indices = parts.indices](const std::string& target) { indices.confirm(target, stop_); },
               stop},
      dirty_{parts.dirty,    parts.backlogs, reader_,    writer_,      parts.sink, parts.indices,
             parts.registry, parts.repairs,  parts.jobs, parts.health, stop},
      jobs_{context_, parts.jobs, parts.backlogs, parts.catch_up, parts.health, std::move(on_report)} {}

bool ReaderLoop::turn() {
  const bool wrote = dirty_.write_new();
  const bool retried = dirty_.retry_backlogs();
  const bool stepped = jobs_.step_all([&] { dirty_.write_new(); });
  return wrote || retried || stepped;
}

void ReaderLoop::run() {
  for (auto last_busy = Clock::now();;) {
    throw_if_stopped(stop_);
    const bool busy = turn();
    if (busy) last_busy = Clock::now();
    if (busy) continue;
    const auto idle = Clock::now() - last_busy;
    if (idle > kLongestIdleSession) reader_.reset();
    // Jobs and retries wait for conditions that send no wakeup, and most of those come true soon.
    const bool polls = jobs_.has_running() || dirty_.is_waiting();
    wakeup_.wait(polls ? std::clamp<Clock::duration>(idle / 4, 1ms, 100ms) : 1s, stop_);
  }
}

}  // namespace tailrace
