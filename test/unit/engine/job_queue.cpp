#include "lib/engine/delivery/job_queue.hpp"

#include "test/catch.hpp"

namespace tailrace::test {
namespace {

using Kind = Job::Kind;

struct QueueFixture {
  JobQueue::Id reconcile(const char* table) {
    return queue.add(reconcile_job("films", TableName{"shop", table}, false, ""));
  }
  std::vector<JobQueue::Id> begin(Clock::duration later = 0s) {
    std::vector<JobQueue::Id> ids;
    for (const auto group : {JobQueue::Group::passes, JobQueue::Group::changes}) {
      for (const auto& entry : queue.begin_due(group, Clock::now() + later)) ids.push_back(entry.id);
    }
    return ids;
  }

  JobQueue queue{std::vector<Job>{}};
};

TEST_CASE_METHOD(QueueFixture, "audits run only once they are allowed, and one at a time") {
  const auto films = queue.add(audit_job("films"));
  const auto actors = queue.add(audit_job("actors"));
  CHECK(begin().empty());
  queue.allow_audits();
  CHECK(begin() == std::vector{films});
  CHECK(begin().empty());
  CHECK(queue.busy_targets(SIZE_MAX, [](const std::string&) { return true; }).empty());

  SECTION("a stalled one gives way") {
    queue.set_stalled(films, true);
    CHECK(begin() == std::vector{actors});
    queue.set_stalled(films, false);
    CHECK_FALSE(queue.is_begun(films));
    CHECK(begin().empty());
    queue.finish(actors, 0);
    CHECK(queue.begin_due(JobQueue::Group::passes, Clock::now()).at(0).job.target == "films");
  }
  SECTION("reconciles still rest") {
    const auto first = reconcile("a");
    CHECK(begin(-1min) == std::vector{first});
    reconcile("a");
    queue.finish(first, 0);
    CHECK(begin().empty());
  }
}

TEST_CASE_METHOD(QueueFixture, "triggers during a pass queue one more pass, which rests first") {
  const auto first = reconcile("a");
  CHECK(begin(-1min) == std::vector{first});
  const auto second = reconcile("a");
  CHECK(second != first);
  CHECK(reconcile("b") == second);
  CHECK(queue.durable().back().tables.size() == 2);
  CHECK(begin(1h).empty());

  queue.finish(first, 0);
  CHECK(begin(3min).empty());
  SECTION("until its time") { CHECK(begin(5min) == std::vector{second}); }
  SECTION("unless someone waits for it") {
    const auto verify = queue.add({.kind = Kind::verify, .target = "films"});
    CHECK(begin() == std::vector{second, verify});
    CHECK(queue.durable().back().kind == Kind::reconcile);
  }
}

TEST_CASE_METHOD(QueueFixture, "a reconcile waits for the backfill of its index, and four of a kind run at once") {
  for (const char* target : {"films", "b", "c", "d", "e"}) queue.add({.target = target});
  reconcile("a");
  CHECK(begin() == std::vector<JobQueue::Id>{1, 2, 3, 4});
  queue.finish(1, 0);
  CHECK(begin() == std::vector<JobQueue::Id>{5, 6});
}

TEST_CASE_METHOD(QueueFixture, "progress is stored only once it is delivered") {
  const auto id = queue.add({.target = "films"});
  begin();
  queue.advance(id, {.target = "films", .rows_done = 10}, 10, 0);
  queue.finish(id, 20);
  queue.settle(9);
  CHECK(queue.durable().at(0).rows_done == 0);
  queue.settle(19);
  CHECK(queue.durable().at(0).rows_done == 10);
  queue.settle(20);
  CHECK(queue.durable().empty());
}

TEST_CASE_METHOD(QueueFixture, "a flood of narrow jobs gives way to one reconcile") {
  Job cascade{.kind = Kind::cascade, .target = "films"};
  for (int value = 0; value < 600; ++value) cascade.values.insert({std::to_string(value)});
  for (int count = 0; count < 60; ++count) queue.add(cascade);
  const auto jobs = queue.durable();
  CHECK(jobs.size() == 34);
  CHECK((jobs.back().kind == Kind::reconcile && jobs.back().sweep));

  // The bound holds for all targets together.
  cascade.target = "actors";
  queue.add(cascade);
  CHECK(queue.durable().back().kind == Kind::reconcile);
}

TEST_CASE_METHOD(QueueFixture, "a stalled job leaves its place to another") {
  for (const char* target : {"a", "b", "c", "d", "e"}) queue.add({.target = target});
  CHECK(begin().size() == 4);
  CHECK(begin().empty());
  queue.set_stalled(1, true);
  CHECK(begin() == std::vector<JobQueue::Id>{5});
}

}  // namespace
}  // namespace tailrace::test
