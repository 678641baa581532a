#include "test/bench/workloads.hpp"

#include <fmt/format.h>

#include <array>

#include "test/bench/orders.hpp"
#include "test/harness/proxies.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::bench {
namespace {

constexpr std::string_view kNotAscii =
    "Mühle écluse vannhjul мельница жернов νερόμυλος 水車 小麦粉 물레방아 طاحونة पनचक्की młyn değirmen 🌾 cối กังหัน";

void compare_decoding(Trial& trial, const std::string& work, int logged, int ours, double goal = 0) {
  const Arguments resume{"sync", "--until", "end"};
  trial.check_dry_run(resume, ours);
  trial.compare(work, logged, trial.tailrace(resume + Arguments{"--dry-run"}), trial.mysqlbinlog(), goal);
}

void log_orders(Trial& trial, int rows) {
  create_orders(trial.box);
  trial.mark();
  trial.box.sql(insert_orders(trial.scaled(rows)));
}

void binlog(Trial& trial) { compare_decoding(trial, "Binlog to bulk lines", trial.rows(), trial.rows(), 10); }

void dump(Trial& trial) {
  const int rows = trial.rows();
  const Arguments import{"backfill", "--dump", trial.box.dump()};
  trial.check_dry_run(import, rows);
  trial.compare("Dump to bulk lines", rows, trial.tailrace(import + Arguments{"--dry-run"}),
                {"mysqldump", [&] { trial.box.dump(); }}, 12);
}

// mydumper's chunks, and the same statements joined into one file.
void dump_folder(Trial& trial) {
  const auto& box = trial.box;
  const int rows = trial.rows();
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

void compare_filling(Trial& trial, const std::string& work, const Arguments& arguments, double goal) {
  trial.check_dry_run(arguments, trial.rows());
  trial.compare(work, trial.rows(), trial.tailrace_afresh(arguments), trial.replay(), goal);
  trial.check_index(trial.sample());
}

void inserts(Trial& trial) { compare_filling(trial, "Inserts into the index", trial.from_mark(), 0.95); }

void backfill(Trial& trial) { compare_filling(trial, "Live backfill into the index", {"backfill"}, 0.8); }

// The reference only fetches the pages. It parses nothing but the scroll's id.
void verify(Trial& trial) {
  constexpr int kPage = 5000;
  const auto& box = trial.box;
  const int rows = trial.rows();
  if (box.search.count(box.index()) != rows) {
    trial.start_afresh();
    trial.tailrace_afresh({"backfill"}).work();
  }
  const auto scroll = [&] {
    HttpRequest request{"POST", '/' + box.index() + "/_search?scroll=1m",
                        fmt::format(R"({{"size":{},"sort":["_doc"]}})", kPage)};
    std::string id;
    for (int fetched = 0; fetched < rows; fetched += kPage) {
      const auto page = send_http(box.search.url(), request).body;
      constexpr std::string_view kOpening = R"({"_scroll_id":")";
      require({page.starts_with(kOpening) && contains(page, R"("_source")"), "the scroll gave " + page.substr(0, 500)});
      id = page.substr(kOpening.size(), page.find('"', kOpening.size()) - kOpening.size());
      request = {"POST", "/_search/scroll", fmt::format(R"({{"scroll":"1m","scroll_id":"{}"}})", id)};
    }
    box.search.call("DELETE", "/_search/scroll", fmt::format(R"({{"scroll_id":"{}"}})", id));
  };
  trial.compare("Verify", rows, trial.tailrace({"verify"}), {"one bare scroll", scroll}, 0.7);
}

void distant_source(Trial& trial) {
  const auto& box = trial.box;
  TcpProxy far(box.source->port());
  far.delay_requests(30ms);
  const auto with = [&](const std::string& name, const std::string& setting) {
    return Contender{
        name, trial.tailrace({"backfill", "--dry-run"}).work, [&, setting] {
          box.configure({.source_url = box.source_url(far.port()), .source = setting, .state = "path = 'unused'"});
        }};
  };
  const auto ours = with("tailrace", "");
  ours.prepare();
  trial.check_dry_run({"backfill"}, trial.rows());
  trial.compare("Backfill from 30 ms away", trial.rows(), ours, with("readers = 1", "readers = 1"), 2);
}

// One embed of each kind, and each from a table of its own: an object, a list, and bare values through a link table.
void three_embeds(Trial& trial) {
  const std::string embeds = R"(embed = [
      { field = 'customer', table = 'customer', on = { customer_id = 'id' } },
      { field = 'items', table = 'item', on = { id = 'order_id' }, many = true },
      { field = 'tags', table = 'tag', through = { table = 'tagged', on = { id = 'order_id' } }, on = { tag_id = 'id' }, many = true, pluck = 'name' }])";
  const auto& box = trial.box;
  const int rows = trial.rows();
  add_customers_and_items(box, rows);
  box.sql(R"(
      CREATE TABLE tag (id INT PRIMARY KEY, name VARCHAR(20));
      INSERT INTO tag SELECT n, LEFT(short, 12) FROM phrase WHERE n <= 100;
      CREATE TABLE tagged (order_id BIGINT, tag_id INT, PRIMARY KEY (order_id, tag_id), KEY (tag_id));
      INSERT INTO tagged SELECT id, 1 + (id + 37 * n) % 100 FROM t JOIN phrase ON n <= 2;
      ANALYZE TABLE tag, tagged)");
  const std::string sampled = "order_id % 499 = 1";
  const auto links = embed(box.expected("tagged", sampled), box.expected("tag"), {"tag", "tag_id", "id"});
  auto sample =
      embed(trial.sample(), box.expected("customer", "id IN (SELECT customer_id FROM t WHERE t.id % 499 = 1)"),
            {"customer", "customer_id", "id"});
  sample = embed(sample, box.expected("item", sampled), {"items", "id", "order_id", true});
  sample =
      skip_links(skip_links(embed(sample, links, {"tags", "id", "order_id", true}), "tags", "tag"), "tags", "name");

  // An index of one document gives the reference its mapping.
  const auto ours = trial.tailrace_afresh({"backfill"});
  box.configure({.rules = box.rule("t", "where = 'id = 1'\n" + embeds)});
  ours.prepare();
  ours.work();
  box.configure({.rules = box.rule("t", embeds), .state = "path = 'unused'"});
  trial.check_dry_run({"backfill"}, rows, sample);
  box.configure({.rules = box.rule("t", embeds)});
  trial.compare("Backfill with three embeds", rows, ours, trial.replay(), 0.95);
  trial.check_index(sample);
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
  const int members = std::min(rows / 200, 1000);
  box.sql(
      fmt::format("DELETE FROM t; {} UPDATE t SET customer_id = 1 + customer_id % {}", insert_orders(rows), members));
  trial.check_dry_run({"backfill"}, rows);
  auto ours = trial.tailrace_afresh({"backfill"});
  auto reference = trial.replay();
  ours.prepare = reference.prepare = [first = ours.prepare, second = reference.prepare] {
    first();
    second();
  };
  trial.compare(fmt::format("Backfill into {} members", members), rows, ours, reference, 0.8);
  require(trial.box.run({"verify"}).ok());
  set_shard_limit("null");
}

void grouped_query(Trial& trial) {
  constexpr std::string_view kTotals =
      "SELECT o.id, o.state, o.subject, o.remarks, c.name AS customer, SUM(i.price * i.quantity) AS total, "
      "COUNT(i.id) AS items FROM t o JOIN customer c ON c.id = o.customer_id LEFT JOIN item i ON i.order_id = o.id "
      "GROUP BY o.id";
  const auto& box = trial.box;
  const int rows = trial.scaled(200'000);
  create_orders(box);
  box.sql(insert_orders(rows));
  add_customers_and_items(box, rows);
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
  trial.compare("Updates on 10k rows", changes, trial.tailrace_afresh(trial.from_mark()), trial.replay(), 10);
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

}  // namespace

std::span<const Workload> workloads() {
  static constexpr Data kDecode{"decode", [](Trial& trial) { log_orders(trial, 1'000'000); }};
  static constexpr Data kIndex{"index", [](Trial& trial) { log_orders(trial, 200'000); }};
  // Of those that share data, the ones that change it come last.
  static constexpr auto kAll = std::to_array<Workload>({{"binlog", binlog, &kDecode, true},
                                                        {"dump", dump, &kDecode, true},
                                                        {"folder", dump_folder, &kDecode},
                                                        {"inserts", inserts, &kIndex, true},
                                                        {"backfill", backfill, &kIndex},
                                                        {"verify", verify, &kIndex, true},
                                                        {"distant", distant_source, &kIndex, true},
                                                        {"busy", change_during_backfill, &kIndex, true},
                                                        {"embeds", three_embeds, &kIndex, true},
                                                        {"hot", hot_rows, nullptr, true},
                                                        {"family", family},
                                                        {"query", grouped_query},
                                                        {"latency", latency},
                                                        {"single", single_row_transactions},
                                                        {"wide", wide_rows},
                                                        {"unicode", not_ascii},
                                                        {"noise", other_tables},
                                                        {"logical", logical_replication},
                                                        {"idle", idle}});
  return kAll;
}

}  // namespace tailrace::bench
