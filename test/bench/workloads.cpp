#include "test/bench/workloads.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <random>

#include "test/harness/workload.hpp"

namespace tailrace::bench {
namespace {

constexpr std::string_view kEnglish =
    "wheel sluice weir grain flour stone river meadow lantern timber barrel market copper winter harvest bridge";
constexpr std::string_view kNotAscii =
    "Mühle écluse vannhjul мельница жернов νερόμυλος 水車 小麦粉 물레방아 طاحونة पनचक्की młyn değirmen 🌾 cối กังหัน";

// An order is about 450 bytes. Its text comes from the thousand rows of `phrase`.
void create_orders(const Sandbox& box, std::string_view vocabulary = kEnglish) {
  const auto words = split(vocabulary, ' ');
  std::mt19937 random(1);
  const auto phrase = [&](int length) {
    std::string text = words[random() % words.size()];
    while (--length > 0) text += ' ' + words[random() % words.size()];
    return text;
  };
  std::vector<std::string> rows(1000);
  for (size_t n = 0; n < rows.size(); ++n) rows[n] = fmt::format("({}, '{}', '{}')", n + 1, phrase(5), phrase(36));
  box.sql(fmt::format(R"(
      CREATE TABLE phrase (n INT PRIMARY KEY, short TEXT, long_one TEXT);
      INSERT INTO phrase VALUES {};
      CREATE TABLE t (id BIGINT PRIMARY KEY, customer_id INT, state ENUM('open', 'paid', 'sent'), amount DECIMAL(10,2),
                      placed_at DATETIME(6), subject VARCHAR(200), remarks TEXT, options JSON, revision INT))",
                      fmt::join(rows, ", ")));
}

std::string insert_orders(int count, int per_transaction = 1000, std::string_view table = "t") {
  std::string script;
  for (int first = 0; first < count; first += per_transaction) {
    script += fmt::format(
        "INSERT INTO {0} SELECT {1} + n, 1 + ({1} + n) * 7 % 1000, 1 + n % 3, n * 2.49, NOW(6), short, long_one, "
        "JSON_OBJECT('express', n % 4 = 0, 'parcels', n % 9, 'word', LEFT(short, 4)), 0 "
        "FROM phrase WHERE n > {2} AND n <= {2} + {3};\n",
        table, first / 1000 * 1000, first % 1000, per_transaction);
  }
  return script;
}

void compare_decoding(Trial& trial, const std::string& work, int logged, int ours, double goal = 0) {
  const Arguments resume{"sync", "--until", "end"};
  trial.check_dry_run(resume, ours);
  trial.compare(work, logged, trial.tailrace(resume + Arguments{"--dry-run"}), trial.mysqlbinlog(), goal);
}

void decode(Trial& trial) {
  const int rows = trial.scaled(1'000'000);
  create_orders(trial.box);
  trial.mark();
  trial.box.sql(insert_orders(rows));
  compare_decoding(trial, "Binlog to bulk lines", rows, rows, 6);

  const Arguments import{"backfill", "--dump", trial.box.dump()};
  trial.check_dry_run(import, rows);
  trial.compare("Dump to bulk lines", rows, trial.tailrace(import + Arguments{"--dry-run"}),
                {"mysqldump", [&] { trial.box.dump(); }}, 5);
}

// mydumper's chunks, and the same statements joined into one file.
void dump_folder(Trial& trial) {
  const auto& box = trial.box;
  const int rows = trial.scaled(1'000'000);
  create_orders(box);
  box.sql(insert_orders(rows));
  box.configure();
  const std::string socket_option = box.mysql().tool("mysql").back();
  output_of({"mydumper", "-u", "root", socket_option, "-B", box.database, "-o", box.folder / "chunks", "--rows",
             std::to_string(rows / 8)});
  output_of({"bash", "-c", "cat chunks/*.t-schema.sql chunks/*.t.*sql"},
            {.output = box.folder / "joined.sql", .folder = box.folder.path()});
  const auto compare = [&](const std::string& work, const std::string& file) {
    trial.check_dry_run({"backfill", "--dump", "chunks"}, rows);
    trial.check_dry_run({"backfill", "--dump", file}, rows);
    auto one_file = trial.tailrace({"backfill", "--dry-run", "--dump", file});
    one_file.name = "one file";
    trial.compare(work, rows, trial.tailrace({"backfill", "--dry-run", "--dump", "chunks"}), one_file, 1);
  };
  compare("A folder to bulk lines", "joined.sql");
  output_of({"bash", "-c", "gzip -1 joined.sql chunks/*.sql"}, {.folder = box.folder.path()});
  compare("A folder in gzip to bulk lines", "joined.sql.gz");
}

void into_index(Trial& trial) {
  const int rows = trial.scaled(200'000);
  create_orders(trial.box);
  trial.mark();
  trial.box.sql(insert_orders(rows));
  trial.check_dry_run(trial.from_mark(), rows);
  const auto replay = trial.replay();
  trial.compare("Inserts into the index", rows, trial.tailrace_afresh(trial.from_mark()), replay, 0.9);
  trial.check_index(trial.sample());
  trial.compare("Live backfill into the index", rows, trial.tailrace_afresh({"backfill"}), replay, 0.8);
  trial.check_index(trial.sample());
  trial.compare("Verify", rows, trial.tailrace({"verify"}), replay);

  trial.box.configure({.rules = trial.box.rule("t", R"(
      embed = [{ field = 'customer', table = 'phrase', on = { customer_id = 'n' }, columns = ['n', 'short'] }])")});
  trial.compare("Backfill with an embed", rows, trial.tailrace_afresh({"backfill"}), replay);
  trial.check_index(
      embed(trial.sample(), without(trial.box.expected("phrase"), {"long_one"}), {"customer", "customer_id", "n"}));
}

// Each side starts on a sink that holds none of the other's indices, since every index slows the next one's creation.
void family(Trial& trial) {
  const auto& box = trial.box;
  const int rows = trial.scaled(200'000);
  const auto set_shard_limit = [&](std::string_view limit) {
    box.search.call("PUT", "/_cluster/settings",
                    fmt::format(R"({{"transient":{{"cluster.max_shards_per_node":{}}}}})", limit));
  };
  set_shard_limit("5000");
  create_orders(box);
  box.configure(
      {.rules = fmt::format("[[rule]]\ntable = 't'\nindex = '{0}-{{customer_id}}'\nalias = '{0}'", box.index())});
  box.sql(insert_orders(1, 1));
  require(box.catch_up().ok());
  box.sql("DELETE FROM t;" + insert_orders(rows));
  trial.check_dry_run({"backfill"}, rows);
  auto ours = trial.tailrace_afresh({"backfill"});
  auto reference = trial.replay();
  ours.prepare = reference.prepare = [first = ours.prepare, second = reference.prepare] {
    first();
    second();
  };
  trial.compare("Backfill into 1,000 members", rows, ours, reference, 0.8);
  require(trial.box.run({"verify"}).ok());
  set_shard_limit("null");
}

// Each order has a customer and three items. A customer has ten orders at any scale.
void grouped_query(Trial& trial) {
  constexpr std::string_view kTotals =
      "SELECT o.id, o.state, o.subject, o.remarks, c.name AS customer, SUM(i.price * i.quantity) AS total, "
      "COUNT(i.id) AS items FROM t o JOIN customer c ON c.id = o.customer_id LEFT JOIN item i ON i.order_id = o.id "
      "GROUP BY o.id";
  const auto& box = trial.box;
  const int rows = trial.scaled(200'000);
  create_orders(box);
  box.sql(insert_orders(rows));
  box.sql(fmt::format(R"(
      UPDATE t SET customer_id = 1 + id % {0}; ALTER TABLE t ADD KEY (customer_id);
      CREATE TABLE customer (id INT PRIMARY KEY, name VARCHAR(40));
      INSERT INTO customer SELECT id, LEFT(subject, 40) FROM t WHERE id <= {0};
      CREATE TABLE item (id BIGINT PRIMARY KEY, order_id BIGINT, price DECIMAL(8,2), quantity INT, KEY (order_id));
      INSERT INTO item SELECT 3 * id + n, id, amount / n, n FROM t JOIN phrase ON n <= 3;
      ANALYZE TABLE t, customer, item)",
                      rows / 10));
  // The oracle reads tables, so the server stores a sample of the query's rows in one.
  const auto sample = [&] {
    box.sql(fmt::format("DROP TABLE IF EXISTS sample; CREATE TABLE sample (PRIMARY KEY (id)) {}",
                        replace_all(kTotals, "GROUP BY", "WHERE o.id % 499 = 1 GROUP BY")));
    return box.expected("sample");
  };
  box.configure({.rules = fmt::format("[[rule]]\nindex = '{}'\nid = 'id'\nquery = '{}'", box.index(), kTotals)});
  require(box.catch_up().ok());
  trial.check_dry_run({"backfill"}, rows, sample());
  trial.compare("Backfill of a grouped query", rows, trial.tailrace_afresh({"backfill"}), trial.replay(), 0.8);
  trial.check_index(sample());

  const auto catch_up = trial.tailrace({"sync", "--until", "end"});
  catch_up.work();
  const auto count_reads = [&](const std::string& what, const std::string& change, int documents) {
    box.sql(change);
    const int64_t before = box.rows_read();
    catch_up.work();
    const int64_t read = box.rows_read() - before;
    // A document is made of five rows.
    print_line("One change to " + what, fmt::format("{} rows read", read),
               fmt::format("the rows in its documents: {}", 5 * documents),
               fmt::format("{:.2f}x", static_cast<double>(read) / (5 * documents)), "", trial.peak_kib());
  };
  count_reads("an item", "UPDATE item SET quantity = 9 WHERE id = 4", 1);
  count_reads("a customer", "UPDATE customer SET name = 'renamed' WHERE id = 2", 10);
  trial.check_index(sample());
}

void hot_rows(Trial& trial) {
  constexpr int kHotRows = 10'000;
  const int changes = std::max(kHotRows, trial.scaled(300'000));
  create_orders(trial.box);
  trial.box.sql(insert_orders(kHotRows));
  trial.mark();
  std::string script;
  for (int done = 0; done < changes; done += 1000) {
    script +=
        fmt::format("UPDATE t SET revision = revision + 1 WHERE id > {0} AND id <= {0} + 1000;\n", done % kHotRows);
  }
  trial.box.sql(script);
  trial.check_dry_run(trial.from_mark(), changes);
  trial.compare("Updates on 10k rows", changes, trial.tailrace_afresh(trial.from_mark()), trial.replay(), 5);
  trial.check_index(trial.sample());
}

void single_row_transactions(Trial& trial) {
  const int rows = trial.scaled(100'000);
  create_orders(trial.box);
  trial.mark();
  trial.box.sql(insert_orders(rows, 1));
  compare_decoding(trial, "Single-row transactions", rows, rows);
}

void wide_rows(Trial& trial) {
  const int rows = trial.scaled(100'000);
  std::string columns;
  std::string values;
  for (int pair = 0; pair < 100; ++pair) {
    columns += fmt::format(", number_{0} INT, word_{0} VARCHAR(20)", pair);
    values += fmt::format(", n * {0}, CONCAT('w', n + {0})", pair);
  }
  trial.box.sql(fmt::format("CREATE TABLE t (id INT PRIMARY KEY{})", columns));
  trial.mark();
  trial.box.sql(fmt::format("INSERT INTO t SELECT n{} FROM {}", values, sequence(rows)));
  compare_decoding(trial, "A table of 200 columns", rows, rows);
}

void not_ascii(Trial& trial) {
  const int rows = trial.scaled(300'000);
  create_orders(trial.box, kNotAscii);
  trial.mark();
  trial.box.sql(insert_orders(rows));
  compare_decoding(trial, "Text that is not ASCII", rows, rows);
}

void other_tables(Trial& trial) {
  const int ours = trial.scaled(10'000);
  create_orders(trial.box);
  trial.box.sql("CREATE TABLE other LIKE t");
  trial.mark();
  trial.box.sql(insert_orders(99 * ours, 1000, "other") + insert_orders(ours));
  compare_decoding(trial, "A binlog that is 99% other tables", 100 * ours, ours);
}

int64_t peak_kib_of(const Process& process) {
  const auto status = read_file(fmt::format("/proc/{}/status", process.pid()));
  return std::stoll(status.substr(status.find("VmHWM:") + 6));
}

double cpu_seconds_of(const Process& process) {
  const auto fields = split(read_file(fmt::format("/proc/{}/stat", process.pid())), ' ');
  return (std::stod(fields.at(13)) + std::stod(fields.at(14))) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

// Both sides are timed from the moment that the write is handed over until a GET finds the document.
void latency(Trial& trial) {
  constexpr int kWarmUp = 200;
  constexpr int kSamples = 1000;
  constexpr auto kInterval = 20ms;
  const auto& box = trial.box;
  box.begin(kItems);
  auto service = box.start();
  box.sql(add_items(1));
  require(box.converges(service));
  const std::unique_ptr<FILE, int (*)(FILE*)> client(
      popen(fmt::format("'{}'", fmt::join(box.source->client(box.database), "' '")).c_str(), "w"), pclose);

  const auto time_until_readable = [&](const std::string& target, const std::function<void()>& write) {
    return 1000 * seconds_of([&] {
             write();
             while (box.search.try_call("GET", target).status != 200) require({service.running(), service.log()});
           });
  };
  std::vector<double> ours;
  std::vector<double> direct;
  auto next = std::chrono::steady_clock::now();
  for (int id = 2; id < 2 + kWarmUp + kSamples; ++id) {
    ours.push_back(time_until_readable(fmt::format("/{}/_doc/{}", box.index(), id), [&] {
      fmt::print(client.get(), "INSERT INTO t VALUES ({}, 1, 'timed');\n", id);
      std::fflush(client.get());
    }));
    const auto target = fmt::format("/{}/_doc/{}", box.index("direct"), id);
    direct.push_back(time_until_readable(
        target, [&] { box.search.try_call("PUT", target, fmt::format(R"({{"id":{},"qty":1,"note":"timed"}})", id)); }));
    std::this_thread::sleep_until(next += kInterval);
  }
  require(box.in_sync());

  for (auto* times : {&ours, &direct}) {
    times->erase(times->begin(), times->begin() + kWarmUp);
    std::ranges::sort(*times);
  }
  for (const int percentile : {50, 99}) {
    const int at = kSamples * percentile / 100;
    print_line(fmt::format("Commit to readable, p{}", percentile), fmt::format("{:.1f} ms", ours[at]),
               fmt::format("a direct PUT: {:.1f} ms", direct[at]), fmt::format("{:.2f}x", ours[at] / direct[at]),
               percentile == 50 ? "<=1.5x" : "", peak_kib_of(service));
  }
}

// The time from an UPDATE until a GET shows it, for as long as the first backfill runs.
void change_during_backfill(Trial& trial) {
  const auto& box = trial.box;
  const int rows = trial.scaled(1'000'000);
  create_orders(box);
  box.sql(insert_orders(rows));
  box.configure();
  auto service = box.start();
  require({eventually([&] { return contains(service.log(), "following"); }), service.log()});
  std::vector<double> times;
  for (int revision = 1; !contains(service.log(), "documents written"); ++revision) {
    const int id = rows - revision % 1000;
    times.push_back(seconds_of([&] {
      box.sql(fmt::format("UPDATE t SET revision = {} WHERE id = {}", revision, id));
      const auto shown = [&] {
        const auto reply = box.search.try_call("GET", fmt::format("/{}/_source/{}", box.index(), id));
        return contains(reply.body, fmt::format(R"("revision":{}}})", revision));
      };
      require({eventually(shown), service.log()});
    }));
    std::this_thread::sleep_for(500ms);
  }
  require({!times.empty(), "the backfill was over before the first change; raise --scale"});
  require(box.run({"verify"}).ok());
  std::ranges::sort(times);
  print_line(fmt::format("A change during a backfill ({}k)", rows / 1000),
             fmt::format("p50 {:.1f} s", times[times.size() / 2]), fmt::format("(the slowest: {:.1f} s)", times.back()),
             "", "", peak_kib_of(service));
}

void idle(Trial& trial) {
  constexpr auto kWatched = 20s;
  const auto& box = trial.box;
  box.begin(kItems);
  auto service = box.start();
  box.sql(add_items(1));
  require(box.converges(service));
  std::this_thread::sleep_for(5s);

  const auto saved_at = [&] { return fs::last_write_time(box.folder / "state/checkpoint.json"); };
  const auto saved = saved_at();
  const double used = cpu_seconds_of(service);
  std::this_thread::sleep_for(kWatched);
  print_line("Idle service",
             fmt::format("{:.2f}% of a core", 100 * (cpu_seconds_of(service) - used) / kWatched.count()),
             saved_at() == saved ? "(state not written)" : "(state written)", "", "", peak_kib_of(service));
}

}  // namespace

std::span<const Workload> workloads() {
  static constexpr auto kAll = std::to_array<Workload>({{"decode", decode},
                                                        {"folder", dump_folder},
                                                        {"index", into_index},
                                                        {"family", family},
                                                        {"query", grouped_query},
                                                        {"hot", hot_rows},
                                                        {"latency", latency},
                                                        {"busy", change_during_backfill},
                                                        {"single", single_row_transactions},
                                                        {"wide", wide_rows},
                                                        {"unicode", not_ascii},
                                                        {"noise", other_tables},
                                                        {"logical", logical_replication},
                                                        {"idle", idle}});
  return kAll;
}

}  // namespace tailrace::bench
