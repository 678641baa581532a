// Random writes, DDL, kills and faults, then a comparison with the oracle.
// TAILRACE_SOAK_SECONDS sets the length, and TAILRACE_SOAK_SEED the choices.
#include <fmt/core.h>

#include <array>
#include <atomic>
#include <random>

#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

class Soak {
 public:
  explicit Soak(unsigned seed) : random_(seed) {
    box_.begin(
        kItems + add_items(200) + R"(
        CREATE TABLE bin (qty INT PRIMARY KEY, label VARCHAR(20));
        CREATE TABLE sticker (id INT PRIMARY KEY, qty INT, FOREIGN KEY (qty) REFERENCES bin (qty) ON DELETE CASCADE);
        CREATE INDEX by_qty ON t (qty))",
        {.rules = box_.rule() + box_.rule("sticker") +
                  box_.rule("bin", "embed = [{ field = 'items', table = 't', on = { qty = 'qty' }, many = true }]"),
         .source_url = box_.source_url(link_.port()),
         .sink_url = sink_.url()});
    start_service();
  }

  // One burst of writes, with a mishap in the middle of it.
  void step() {
    auto writes = box_.sql_in_background(random_writes() + (pick(3) == 0 ? random_ddl() : "") + random_writes());
    std::this_thread::sleep_for(1ms * pick(300));
    mishap();
    REQUIRE(writes.wait().ok());
  }

  void reindex() {
    sink_.heal();
    settle();
    auto writes = box_.sql_in_background(random_writes());
    REQUIRE(box_.run({"reindex", box_.index(pick(2) == 0 ? "t" : "bin")}).ok());
    REQUIRE(writes.wait().ok());
  }

  void finish() {
    sink_.heal();
    settle();
    CHECK(service_->stop().ok());
    CHECK(box_.run({"verify"}).ok());
    CHECK(conforms(box_.checkpoint(), "checkpoint"));
  }

 private:
  unsigned pick(size_t choices) { return static_cast<unsigned>(random_() % choices); }

  void start_service() { service_.reset(new Process(box_.start())); }

  void settle() {
    // A new row proves that the service is up, even where the indices were right already.
    box_.sql(add_items(1, 1000 + ++markers_));
    REQUIRE(box_.converges(*service_));
    REQUIRE(box_.converges(*service_, "sticker"));
    REQUIRE(box_.comes_to_hold(*service_, embed(box_.expected("bin"), box_.expected(), {"items", "qty", "qty", true}),
                               "bin"));
  }

  std::string random_writes() {
    std::string script = pick(5) == 0 ? "SET binlog_row_image = MINIMAL;" : "SET binlog_row_image = FULL;";
    script += shuffle_items(pick(10'000), 30);
    const auto bin = pick(12);
    const auto label = pick(1000);
    return script + fmt::format(R"(
        INSERT INTO bin VALUES ({0}, 'new') ON DUPLICATE KEY UPDATE label = 'label {1}';
        REPLACE INTO sticker VALUES ({1}, {0});
        DELETE FROM bin WHERE qty = {1} % 30;)",
                                bin, label);
  }

  std::string random_ddl() {
    constexpr std::array kStatements{"ALTER TABLE t MODIFY qty INT FIRST;",
                                     "ALTER TABLE t MODIFY qty BIGINT AFTER note;",
                                     "ALTER TABLE t CONVERT TO CHARACTER SET latin1;",
                                     "ALTER TABLE t CONVERT TO CHARACTER SET utf8mb4;",
                                     "TRUNCATE t;",
                                     "CREATE TABLE ghost LIKE t; INSERT INTO ghost SELECT * FROM t WHERE id % 3 <> 0;"
                                     "RENAME TABLE t TO retired, ghost TO t; DROP TABLE retired;",
                                     "FLUSH BINARY LOGS;"};
    if (pick(3) != 0) return kStatements.at(pick(kStatements.size()));
    has_extra_column_ = !has_extra_column_;
    return has_extra_column_ ? fmt::format("ALTER TABLE t ADD extra INT DEFAULT {} AFTER id;", pick(100))
                             : "ALTER TABLE t DROP extra;";
  }

  void mishap() {
    switch (pick(6)) {
      case 0: REQUIRE(service_->kill()); return start_service();
      case 1: return link_.cut();
      case 2: return sink_.on_bulk([this](const HttpRequest& request) { return misbehave(request); });
      default: return sink_.heal();
    }
  }

  HttpReply misbehave(const HttpRequest& request) {
    switch (++turn_ % 5) {
      case 0: return refusal(503, "unavailable_shards_exception");
      case 1:
        return refuse_items(sink_, request, 429, "es_rejected_execution_exception",
                            [&](auto&) { return ++turn_ % 4 == 0; });
      case 2: sink_.forward(request); return {};
      default: return sink_.forward(request);
    }
  }

  std::mt19937 random_;
  bool has_extra_column_ = false;
  int markers_ = 0;
  std::atomic<unsigned> turn_ = 0;
  Sandbox box_;
  TcpProxy link_{box_.source->port()};
  HttpProxy sink_{box_.search.url()};
  std::unique_ptr<Process> service_;
};

}  // namespace

TEST_CASE("soak", "[mysql][mariadb][slow]") {
  constexpr int kStepsPerReindex = 25;
  const auto seed = static_cast<unsigned>(std::stoul(environment("TAILRACE_SOAK_SEED", "1")));
  const auto end = std::chrono::steady_clock::now() + 1s * std::stoi(environment("TAILRACE_SOAK_SECONDS", "15"));
  CAPTURE(seed);
  Soak soak(seed);
  for (int step = 0; std::chrono::steady_clock::now() < end; ++step) {
    CAPTURE(step);
    soak.step();
    if (step % kStepsPerReindex == 3) soak.reindex();
  }
  soak.finish();
}

}  // namespace tailrace::test
