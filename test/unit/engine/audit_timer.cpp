#include "lib/engine/audit_timer.hpp"

#include "test/catch.hpp"

namespace tailrace::test {
namespace {

// 2024-02-29 10:00:00 UTC.
const Schedule::Time kMorning = std::chrono::system_clock::from_time_t(1'709'200'800);

IndexState filled_index() { return {.tables = {{{"shop", "film"}, {.fingerprint = "f"}}}}; }

struct AuditTimerFixture {
  // Each look is by a new timer, as after a restart.
  size_t audits_at(Schedule::Time::duration later) {
    AuditTimer{audit, layout, registry, jobs}.queue_those_due(kMorning + later);
    return jobs.entries(Job::Kind::audit).size();
  }
  void finish_audit() { jobs.finish(jobs.begin_due(JobQueue::Group::passes, Clock::now()).at(0).id, 0); }
  void begin_reindex() {
    registry.update("films-000002", [](IndexState& state) { state = filled_index(); });
    layout.request([&](Layout& changed, const std::stop_token&) { changed.build("films-000002", config); });
    layout.apply_changes({});
  }

  std::optional<AuditConfig> audit = AuditConfig{.every = 24h};
  const Config config{};
  Targets targets;
  Wakeup wakeup;
  Health health;
  CurrentLayout layout{Layout{config, targets}, wakeup};
  IndexRegistry registry{{{"films", filled_index()}}, health};
  JobQueue jobs{std::vector<Job>{}};
};

TEST_CASE_METHOD(AuditTimerFixture, "an audit is due a period after the index was first seen, and never piles up") {
  CHECK(audits_at(0h) == 0);
  CHECK(audits_at(23h) == 0);
  CHECK(audits_at(24h) == 1);
  const auto first = jobs.begin_due(JobQueue::Group::passes, Clock::now()).at(0).id;
  CHECK(audits_at(100h) == 1);
  jobs.finish(first, 0);
  CHECK(audits_at(101h) == 1);
  finish_audit();
  CHECK(audits_at(124h) == 0);
  CHECK(audits_at(125h) == 1);
}

TEST_CASE_METHOD(AuditTimerFixture, "a schedule's missed times lead to one audit") {
  audit = AuditConfig{.schedule = Schedule{"0 12 * * *", "UTC"}};
  CHECK(audits_at(0h) == 0);
  CHECK(audits_at(119min) == 0);
  CHECK(audits_at(2h) == 1);
  finish_audit();
  CHECK(audits_at(100h) == 1);
  finish_audit();
  CHECK(audits_at(121h) == 0);
  CHECK(audits_at(122h) == 1);
}

TEST_CASE_METHOD(AuditTimerFixture, "a clock that is put back delays an audit by one period at most") {
  CHECK(audits_at(10'000h) == 0);
  CHECK(audits_at(0h) == 0);
  CHECK(audits_at(24h) == 1);
}

TEST_CASE_METHOD(AuditTimerFixture, "only live indices are audited, and only while that is wanted") {
  begin_reindex();
  CHECK(audits_at(0h) == 0);
  REQUIRE(audits_at(24h) == 1);
  CHECK(jobs.has_audit("films"));
  SECTION("[audit] is removed") {
    audit.reset();
    CHECK(audits_at(25h) == 0);
    CHECK(registry.of("films").audit_period_began_at == 0);
  }
  SECTION("the reindex is for an edited rule") {
    registry.update("films", [](IndexState& state) { state.tables.begin()->second.fingerprint.clear(); });
    CHECK(audits_at(50h) == 0);
  }
}

}  // namespace
}  // namespace tailrace::test
