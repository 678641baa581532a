// The status page, in a browser, beside a real service.
#include <fmt/core.h>

#include <atomic>

#include "test/catch.hpp"
#include "test/harness/browser.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

struct Page {
  static std::string listen_on(uint16_t at) { return fmt::format("[http]\nlisten = '127.0.0.1:{}'", at); }

  void open(uint16_t at) const {
    const auto url = fmt::format("http://127.0.0.1:{}", at);
    REQUIRE(eventually([&] { return send_http(url, {.target = "/healthz"}).status == 200; }));
    browser.open(url);
  }
  std::string status() const {
    return send_http(fmt::format("http://127.0.0.1:{}", port), {.target = "/status?history"}).body;
  }
  bool is_true(const std::string& expression) const { return browser.evaluate(expression).text == "true"; }
  std::string state_of(const std::string& name) const {
    return fmt::format("tr[data-key='{}'] [data-heading=State]", box.index(name));
  }

  // On a desktop and on a phone, nothing is cut off or out of sight.
  void check_layout(const std::string& view) const {
    for (const int width : {390, 1280}) {
      INFO(view << " at " << width);
      browser.set_width(width);
      CHECK(
          browser
              .evaluate(R"([...document.querySelectorAll('html, #page *:not(svg *)')].filter(e => e.checkVisibility() &&
                    (e.getBoundingClientRect().right > innerWidth || e.scrollWidth > e.clientWidth + 1))
                    .map(e => e.cloneNode().outerHTML).join())")
              .text.empty());
      if (const fs::path folder = environment("TAILRACE_TEST_SCREENSHOTS"); !folder.empty())
        browser.save_screenshot(folder / fmt::format("{}-{}.png", view, width));
    }
  }

  Sandbox box;
  const Browser browser;
  const uint16_t port = free_port();
};

}  // namespace

TEST_CASE_METHOD(Page, "the page tells of a dead letter, of outages, and of its own age", "[mysql-8.4]") {
  TcpProxy source{box.source->port()};
  HttpProxy sink{box.search.url()};
  const std::string table = "<b>bold";
  box.search.call("PUT", '/' + box.index(table), R"({"mappings":{"properties":{"qty":{"type":"byte"}}}})");
  box.begin("CREATE TABLE `<b>bold` (id VARCHAR(20) PRIMARY KEY, qty INT)",
            {.rules = box.rule(table),
             .source_url = box.source_url(source.port()),
             .sink_url = sink.url(),
             .rest = listen_on(port)});
  box.sql("INSERT INTO `<b>bold` VALUES ('<i> `id` 7', 1000)");
  REQUIRE(box.catch_up().exited(3));

  // Another process made the dead letter.
  auto service = box.start();
  open(port);
  REQUIRE(browser.shows("#attention", "Document <i> `id` 7: "));
  CHECK(contains(browser.text("#attention"), "out of range for a byte"));
  CHECK(contains(browser.text("#attention code"), "tailrace dead-letters list"));
  CHECK_FALSE(contains(browser.text("body"), "`tailrace"));
  CHECK(contains(browser.text("#indices"), table));
  CHECK(contains(browser.text(".sink"), "Counted since 20"));
  CHECK(conforms(status(), "status"));

  // The error's words change with each attempt.
  sink.on_bulk([attempts = std::make_shared<std::atomic<int>>()](const HttpRequest&) {
    return refusal(503, fmt::format("</script><i>{{{{nonce}}}} `a`.`b` {} {}", std::string(90, 'x'), ++*attempts));
  });
  box.sql("INSERT INTO `<b>bold` VALUES ('a', 1)");
  REQUIRE(browser.shows("#verdict", "Held up"));
  open(port);
  REQUIRE(browser.shows("#attention .message", "</script><i>{{nonce}} `a`.`b`"));
  CHECK(is_true("document.querySelector('#page i') === null && !document.querySelector('td p b')"));
  CHECK(contains(browser.text(state_of(table)), "held up by sink"));
  check_layout("outage");

  browser.evaluate("getSelection().selectAllChildren(document.querySelector('#attention .message'))");
  const auto selected = browser.evaluate("getSelection().toString()").text;
  REQUIRE(contains(selected, "{{nonce}}"));
  const auto refreshes = [&] {
    const auto lag = browser.text(".lag .figure");
    return eventually([&] { return browser.text(".lag .figure") != lag; });
  };
  const int attempts = sink.handled();
  REQUIRE(eventually([&] { return sink.handled() > attempts; }));
  REQUIRE((refreshes() && refreshes()));
  CHECK(browser.evaluate("getSelection().toString()").text == selected);
  sink.heal();

  source.retarget(0);
  source.cut();
  CHECK(browser.shows(".lag .figure", "unknown"));
  CHECK(eventually([&] { return is_true("document.querySelector('.lag rect:last-of-type')?.getBBox().width > 0"); }));
  CHECK(box.run({"status"}).mentions("Lag       unknown"));
  check_layout("no-source");
  source.retarget(box.source->port());
  REQUIRE(browser.shows(".lag", "behind the source"));
  CHECK(is_true("document.querySelector('.lag polyline') !== null"));

  const std::string is_dimmed = "getComputedStyle(document.querySelector('main')).opacity < 1";
  CHECK_FALSE(is_true(is_dimmed));
  REQUIRE(service.kill());
  CHECK(browser.shows("#silence", "last answer, at 20"));
  CHECK(browser.text("#verdict") == "No answer");
  CHECK(is_true(is_dimmed));
  check_layout("no-answer");
  auto again = box.start();
  CHECK(browser.shows("#verdict", "Needs attention"));
  CHECK_FALSE(is_true(is_dimmed));
}

TEST_CASE_METHOD(Page, "the page has room for 40 long names, and shows which indices wait", "[mysql-8.4]") {
  std::string tables = kItems + add_items(1500);
  std::string rules;
  const auto name = [](int n) { return fmt::format("customer_subscription_invoice_adjustment_history_archive_{}", n); };
  for (int n = 10; n < 50; ++n) {
    tables += fmt::format("CREATE TABLE {0} LIKE t; INSERT INTO {0} SELECT * FROM t WHERE {1} < 14;", name(n), n);
    rules += fmt::format("[[rule]]\ntable = '{}'\nindex = '{}'\nid_prefix = '{{table}}-'\n", name(n),
                         box.index(name(std::min(n, 15))));
  }
  box.sql(tables);
  // The last index takes 35 tables. Four backfills run at a time, and at this rate none of them ends.
  box.configure({.rules = rules, .source = "max_rows_per_second = 1", .rest = listen_on(port)});
  auto service = box.start();
  open(port);
  REQUIRE(browser.shows("#jobs", "4 running, 2 waiting"));
  CHECK(browser.text(state_of(name(10))) == "backfill running");
  CHECK(browser.text(state_of(name(15))) == "waiting for its backfill");
  CHECK_FALSE(contains(browser.text("#indices"), "following"));
  check_layout("backfills");

  browser.evaluate("document.querySelector('#jobs summary').click()");
  REQUIRE(box.run({"pause"}).ok());
  CHECK(browser.shows("#attention", "Paused: all 6 indices"));
  CHECK(contains(browser.text("#jobs"), "0 running, 6 waiting"));
  // The list that was opened stays so.
  CHECK(contains(browser.text("#jobs"), name(15)));
}

TEST_CASE_METHOD(Page, "the page shows an audit, and stays up to date meanwhile", "[mysql-8.4]") {
  box.begin(kItems + add_items(1000) + "CREATE TABLE a LIKE t;",
            {.rules = box.rule("a") + box.rule(),
             .rest = listen_on(port) + "\n[audit]\nevery = '1s'\nmax_rows_per_second = 10"});
  box.sql("SET sql_log_bin = 0; INSERT INTO a VALUES (1, 0, 'x')");
  auto service = box.start();
  open(port);
  REQUIRE(browser.shows("#indices", ", 1 difference found"));
  CHECK(browser.shows("#audits", "1 running"));
  CHECK(browser.text("#verdict") == "Up to date");
  CHECK(browser.text(state_of("t")) == "following");
  check_layout("audit");
}

TEST_CASE_METHOD(Page, "the page says what waits for an operator, and what a standby is", "[mysql-8.4]") {
  std::string tables = kItems + add_items(2);
  for (const char* name : {"failed", "family", "held", "parked", "paused", "ready"})
    tables += fmt::format("CREATE TABLE `{0}_t` LIKE t; INSERT INTO `{0}_t` SELECT * FROM t;", name);
  const auto settings = [&](const std::string& filter, uint16_t at) {
    return Settings{
        .rules =
            box.rule() + box.rule("failed_t", "mapping = 'mapping.json'") + box.rule("held_t", filter) +
            box.rule("parked_t") + box.rule("paused_t") + box.rule("ready_t") +
            fmt::format("[[rule]]\ntable = 'family_t'\nindex = '{0}-{{qty}}'\nalias = '{0}'", box.index("family_t")),
        .state = fmt::format("index = '{}'", box.index("state")),
        .rest = listen_on(at)};
  };
  write_file(box.folder / "mapping.json", R"({"mappings":{}})");
  box.begin(tables, settings("", port));
  box.configure(settings("where = 'id < 0'", port));
  auto service = box.start();
  open(port);
  REQUIRE(browser.shows("#attention", "Held: " + box.index("held_t")));
  REQUIRE(box.run({"reindex", box.index("ready_t"), "--no-swap"}).ok());
  write_file(box.folder / "mapping.json", R"({"mappings":{"properties":{"note":{"type":"long"}}}})");
  REQUIRE(box.run({"reindex", box.index("failed_t")}).exited(3));
  REQUIRE(box.run({"pause", "--index", box.index("paused_t")}).ok());
  box.search.call("PUT", '/' + box.index("parked_t") + "/_settings", R"({"index.blocks.write":true})");
  box.sql("DELETE FROM parked_t");

  REQUIRE(browser.shows("#attention", "Parked: " + box.index("parked_t")));
  const auto attention = browser.text("#attention");
  for (const std::string& part :
       Arguments{"cluster_block_exception", "all of its 2 documents", "Failed reindex: " + box.index("failed_t"),
                 "was not swapped in", "tailrace reindex " + box.index("ready_t") + " --swap",
                 "tailrace resume --index " + box.index("paused_t")})
    CHECK(contains(attention, part));
  CHECK(browser.text(state_of("t")) == "following");
  CHECK(browser.text(state_of("paused_t")) == "paused");
  CHECK(contains(browser.text("tbody tr:first-child"), box.index("parked_t")));
  CHECK(contains(browser.text("#indices"), "a family of 2 indices"));
  CHECK(conforms(status(), "status"));
  check_layout("operator");

  // Several sinks and a reload, made up from this service's answer. One sink has 200 indices.
  browser.evaluate(R"((old => {
    const [index] = Object.values(old.indices).filter(one => one.members);
    const indices = Object.fromEntries(Array.from({length: 200}, (_, n) => [`tenant-${n}`, {...index}]));
    const history = old.history.map(sample => ({...sample, lag_seconds: 190}));
    const next = {...old, ready: true, lag_seconds: 0, troubles: [], recent_errors: [], jobs: [], indices, history};
    indices['tenant-150'].parked = 'staged';
    const reload = {time: '2024-02-29T10:00:00Z', error: 'tailrace.toml:3: <i>no</i> such key'};
    window.answer = {version: old.version, phase: 'running', ready: false, lag_seconds: 1, reload, sinks: {next, old}};
    window.fetch = async () => Response.json(window.answer);
  })()" + status() +
                   ')');
  REQUIRE(browser.shows("#attention", "tailrace.toml:3: <i>no</i> such key"));
  CHECK(contains(browser.text("#attention"), "Parked: tenant-150 in next"));
  CHECK(contains(browser.text("#attention code"), "--swap --only-sink old"));
  CHECK(browser.text(".sink h2") == "Sink next\nSink old");
  CHECK(browser.text("[data-key='sink next'] .lag .ticks") == "4 min\n2 min\n0 s");
  CHECK(contains(browser.text("tbody tr:nth-child(-n+2)"), "next: parked"));
  check_layout("sinks");
  browser.evaluate("window.answer.reload.error = ''");
  CHECK(browser.shows("header", "Config reloaded at 2024-"));

  const uint16_t standby_port = free_port();
  box.configure(settings("", standby_port), "standby.toml");
  auto standby = box.start({"sync", "-c", "standby.toml"});
  open(standby_port);
  CHECK(browser.shows("#verdict", "Standing by"));
  CHECK(contains(browser.text(".sink"), fmt::format("process {}", service.pid())));
  CHECK(browser.text(".figure").empty());
  check_layout("standby");
}

}  // namespace tailrace::test
