// The harness is the judge of every other test here, so it must be able to say no.
#include "test/catch.hpp"
#include "test/harness/bulk.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {

TEST_CASE("the oracle spells each type as the manual does", "[mysql][mariadb]") {
  const Sandbox box;
  box.sql(R"(SET sql_mode = '', time_zone = '+02:00';
    CREATE TABLE t (b VARBINARY(4), k VARCHAR(9), d DECIMAL(30,2) ZEROFILL, f FLOAT, bits BIT(64), at TIMESTAMP(2) NULL,
                    day DATE, span TIME(1), s SET('a','b'), l CHAR(3) CHARSET latin1, p POINT, nothing INT, PRIMARY KEY (k, b));
    INSERT INTO t VALUES (0x00ff, 'a:%', 1234567890123456789012.5, 0.5, ~0, '2024-02-29 12:00:00.5', '2024-00-00',
                          '-1:2:3', 'b,a', '€', POINT(1.5, 2.5), NULL))");
  const auto documents = box.expected();
  REQUIRE(documents.size() == 1);
  CHECK(documents[0].id == "a%3A%25:00ff");
  CHECK(documents[0].source.dump() ==
        R"({"b":"AP8=","k":"a:%","d":1234567890123456789012.50,"f":0.5,"bits":18446744073709551615,)"
        R"("at":"2024-02-29T10:00:00.50Z","span":"-01:02:03.0","s":["a","b"],"l":"€",)"
        R"("p":{"type":"Point","coordinates":[1.5,2.5]}})");
}

TEST_CASE("the oracle sees a missing, an extra and a different document", "[mysql-8.4][postgresql]") {
  const Sandbox box;
  const auto put = [&](const std::string& id, const std::string& source) {
    box.search.call("PUT", '/' + box.index() + "/_doc/" + id, source);
  };
  box.sql(kItems + add_items(1));
  CHECK_THAT(box.in_sync().detail, ContainsSubstring("missing"));
  put("1", R"({"id":1,"qty":2,"note":"item 1"})");
  CHECK_THAT(box.in_sync().detail, ContainsSubstring("$.qty: want 1, got 2"));
  put("1", R"({"id":1,"qty":1,"note":"item 1","more":null})");
  CHECK_FALSE(box.in_sync());
  put("1", R"({"id":1,"qty":1,"note":"item 1"})");
  CHECK(box.in_sync());
  put("2", "{}");
  CHECK_THAT(box.in_sync().detail, ContainsSubstring("extra"));
}

TEST_CASE("the proxies refuse, hold, cut and forward", "[mysql-8.4]") {
  const Sandbox box;
  HttpProxy sink(box.search.url());
  const HttpRequest bulk{"POST", '/' + box.index() + "/_bulk",
                         "{\"index\":{\"_id\":\"1\"}}\n{}\n{\"index\":{\"_id\":\"2\"}}\n{}\n"};
  sink.on_bulk([&](const HttpRequest& request) {
    return refuse_items(sink, request, 429, "busy", [](const auto& action) { return action.meta["_id"].text == "1"; });
  });
  const auto items = send_http(sink.url(), bulk).json()["items"].items;
  CHECK(items.at(0)["index"]["status"].integer() == 429);
  CHECK(items.at(1)["index"]["status"].integer() == 201);
  CHECK(box.holds({{"2", Json::parse("{}")}}));
  sink.on_bulk([](const HttpRequest&) { return HttpReply{}; });
  CHECK(send_http(sink.url(), bulk).status == 0);

  const Authority authority;
  const HttpProxy secure(box.search.url(), authority.issue("sink"));
  CHECK(run({"curl", "-fsS", "--noproxy", "*", "--cacert", authority.certificate(), secure.url()}).mentions("version"));

  TcpProxy link(box.source->port());
  const auto client = box.source->client("") + Arguments{"--protocol=tcp",
                                                         "-h127.0.0.1",
                                                         "--ssl-mode=DISABLED",
                                                         "--get-server-public-key",
                                                         "-P" + std::to_string(link.port()),
                                                         "-u" + box.database,
                                                         "-p" + std::string(kPassword)};
  for (const bool cut : {false, true}) {
    link.hold_reply_with("answer");
    Process query(client, {.input = "SELECT 'answer'"});
    REQUIRE(eventually([&] { return link.is_holding(); }));
    CHECK(query.running());
    if (cut) link.cut();
    link.release();
    CHECK(query.wait().exited(cut ? 1 : 0));
  }
}

}  // namespace tailrace::test
