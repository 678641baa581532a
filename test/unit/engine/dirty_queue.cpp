#include "lib/engine/delivery/dirty_queue.hpp"

#include "lib/sink/file/file_sink.hpp"
#include "test/catch.hpp"

namespace tailrace::test {
namespace {

TEST_CASE("a hold lasts until the keys that its work has left behind are written") {
  Wakeup reader;
  DirtyQueue queue{reader};
  const auto sink = FileSink::to_standard_output();
  const auto write_all = [&] { queue.done(queue.take().value_or(DirtyQueue::Taken{}).number, sink->submitted()); };
  {
    const DirtyQueue::Hold hold{queue, *sink};
    write_all();
    CHECK(queue.settle(sink->delivered()) == 0);
    queue.push({.rechecks = {{"films", {{"7", "north"}}}}});
  }
  CHECK(queue.settle(sink->delivered()) == 0);
  write_all();
  CHECK(queue.settle(sink->delivered()) == queue.pushed());
}

}  // namespace
}  // namespace tailrace::test
