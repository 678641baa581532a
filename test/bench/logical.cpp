#include <fmt/format.h>

#include "test/bench/workloads.hpp"

namespace tailrace::bench {

// Each side reads a copy of the same slot, so that every round finds the same log.
void logical_replication(Trial& on_mysql) {
  Trial trial(std::make_shared<Postgres>("postgresql", Arguments{"-c", "fsync=off"}), on_mysql.options());
  const auto& box = trial.box;
  const int rows = trial.scaled(1'000'000);
  box.sql(R"(CREATE TABLE t (id bigint PRIMARY KEY, customer_id int, state text, amount numeric(10, 2),
                             subject varchar(200), remarks text, options jsonb, revision int))");
  box.configure({.source = "mode = 'logical'\nslot = 'bench'"});
  require(box.run({"slot", "install"}).ok());
  require(box.catch_up().ok());
  std::string script;
  for (int first = 1; first <= rows; first += 1000) {
    script += fmt::format(
        "INSERT INTO t SELECT n, n * 7 % 1000, 'paid', n % 1000 * 2.49, md5(n::text), repeat(md5(n::text) || ' ', 9), "
        "jsonb_build_object('express', n % 4 = 0, 'parcels', n % 9), 0 FROM generate_series({0}, {0} + 999) n;\n",
        first);
  }
  box.sql(script);
  const auto end = box.sql("SELECT pg_current_wal_flush_lsn()").at(0).at(0);

  const Arguments receive{box.source->program("pg_recvlogical"),
                          "--dbname=" + box.source_url(),
                          "--slot=reference",
                          "--start",
                          "--no-loop",
                          "--endpos=" + end,
                          "--file=-",
                          "--fsync-interval=0",
                          "--option=proto_version=1",
                          "--option=publication_names=bench"};
  const auto copy_slot = [&] {
    box.sql(
        "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = 'reference';"
        "SELECT pg_copy_logical_replication_slot('bench', 'reference')");
  };
  const Arguments resume{"sync", "--until", "end"};
  trial.check_dry_run(resume, rows);
  trial.compare(
      "PostgreSQL's log to bulk lines", rows, trial.tailrace(resume + Arguments{"--dry-run"}),
      {"pg_recvlogical", [&] { require(Process(receive, {.output = "/dev/null"}).wait(1h).ok()); }, copy_slot}, 0.8);
}

}  // namespace tailrace::bench
