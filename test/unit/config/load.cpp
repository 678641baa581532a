#include "lib/config/load.hpp"

#include <boost/json/parse.hpp>
#include <fstream>
#include <set>

#include "lib/base/digest.hpp"
#include "lib/base/errors.hpp"
#include "lib/base/nearest.hpp"
#include "lib/config/keys.hpp"
#include "lib/config/sinks.hpp"
#include "lib/config/values.hpp"
#include "lib/config/wildcards.hpp"
#include "test/catch.hpp"

namespace tailrace {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Strings = std::vector<std::string>;

struct Folder {
  Folder() {
    std::string name = fs::temp_directory_path() / "tailrace-config-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path = name;
  }
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  void write(const std::string& name, const std::string& text) const { std::ofstream{path / name} << text; }

  Config load(const std::string& text, const UrlOverrides& urls = {}) const {
    write("t.toml", text);
    return load_config(path / "t.toml", urls);
  }

  // Empty where the text loads.
  std::string mistake(const std::string& text) const {
    try {
      load(text);
      return "";
    } catch (const SetupError& error) {
      return error.what();
    }
  }

  fs::path path;
};

const std::string kRule = "[[rule]]\ntable = 't'\n";
const std::string kPolling = "source.mode = 'poll'\n";

std::string repeated(const std::string& text, size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

boost::json::value read_schema() {
  return boost::json::parse(config::read_text_file(TAILRACE_SOURCE_DIR "/schemas/config.schema.json"));
}

}  // namespace

TEST_CASE_METHOD(Folder, "every setting of the servers is read") {
  setenv("TAILRACE_TEST_ID", "77", 1);
  write("secret", "\xef\xbb\xbf pass word\r\n");
  write("pem", "");
  const auto config = load(R"(
    give_up_after = "1m30s"
    http.listen = "[::1]:9465"
    state.path = "kept"
    [source]
    url = "MySQL://r%C3%A9ader@[::1]:3307/my%20shop"
    password_file = "secret"
    reconcile = "report"
    timezone = "+8:00"
    ca_file = "pem"
    cert_file = "pem"
    key_file = "pem"
    server_id = "${TAILRACE_TEST_ID}"
    max_rows_per_second = 500
    [sink]
    url = ["https://elastic:p@ss/w%3Frd%@a:9200/", "https://b/search/"]
    gzip = true
    concurrency = 4
    max_batch_bytes = "1.5 MiB"
    timeout = "500ms"
    on_reject = "STOP"
    max_dead_letters = 3
  )");
  const auto& source = config.source;
  CHECK(Strings{source.user, source.password, source.address(), source.database, source.timezone} ==
        Strings{"réader", " pass word", "[::1]:3307", "my shop", "Fixed/UTC+08:00:00"});
  CHECK(source.tls == TlsMode::verify_ca);
  CHECK(std::set{source.ca_file, source.cert_file, source.key_file} == std::set{path / "pem"});
  CHECK(std::tuple{source.report_only, source.server_id, source.max_rows_per_second} == std::tuple{true, 77U, 500U});
  const auto& sink = config.sink;
  CHECK(sink.nodes == Strings{"https://a:9200", "https://b/search"});
  CHECK(Strings{sink.user, sink.password} == Strings{"elastic", "p@ss/w?rd%"});
  CHECK(std::tuple{sink.gzip, sink.concurrency, sink.max_batch_bytes} == std::tuple{true, 4U, 1'572'864U});
  CHECK(std::tuple{sink.timeout, sink.stop_on_reject, sink.max_dead_letters} == std::tuple{500ms, true, 3U});
  CHECK(config.state.path == path / "kept");
  CHECK(config.http.value_or(HttpConfig{}).host == "::1");
  CHECK(config.give_up_after == 90s);
}

TEST_CASE_METHOD(Folder, "every part of a rule is read") {
  write("m.json", "\xef\xbb\xbf{\r\n// A comment\r\n\"settings\": {\"a\": 1,}}");
  const auto rules = load(R"(source.url = "mysql://u@h/shop"
    [[rule]]
    table = "Film"
    id = "sku"
    exclude = ["secret"]
    where = "note = '$${x}'"
    routing = "tenant"
    on_delete = "ignore"
    write = "update"
    mapping = "m.json"
    fields.tags = { as = "labels", type = "list" }
    [[rule.embed]]
    field = "actors"
    table = "actor"
    database = "people"
    many = true
    through = { table = "film_actor", on = { z = "a", b = "c" } }
    on = { actor_id = "id" }
    order_by = "`last name` DESC, id"
    [[rule.embed.embed]]
    field = "agent"
    table = "agent"
    on = { agent_id = "id" }
    [[rule]]
    table_pattern = "o_[0-9]+"
    database_pattern = "s.*"
  )")
                         .rules;
  const auto& film = rules.at(0);
  CHECK(film.matches({"shop", "Film"}));
  CHECK(Strings{film.index, film.id.at(0), film.exclude.at(0), film.where, film.routing, film.mapping} ==
        Strings{"film", "sku", "secret", "note = '${x}'", "tenant", R"({"settings":{"a":1}})"});
  CHECK((film.ignore_deletes && film.write_updates));
  CHECK(std::tuple{film.fields.at(0).as, film.fields.at(0).type} == std::tuple{"labels", FieldType::list});
  CHECK(film.origin.at("where") == (path / "t.toml:6").string());
  CHECK(film.origin.at("columns") == (path / "t.toml:2").string());

  const auto& actors = film.embeds.at(0);
  CHECK(actors.table == TableName{"people", "actor"});
  CHECK(actors.through.value_or(Embed::Through{}).on == JoinColumns{{"z", "a"}, {"b", "c"}});
  CHECK(std::tuple{actors.order_by.at(0).column, actors.order_by.at(0).descending} == std::tuple{"last name", true});
  CHECK_FALSE(actors.order_by.at(1).descending);
  CHECK(actors.embeds.at(0).field == "agent");

  CHECK(rules.at(1).matches({"s1", "o_12"}));
  CHECK_FALSE(rules.at(1).matches({"s1", "o_12_old"}));
  CHECK(index_for(rules.at(1), {"s1", "O_12"}) == "o_12");
  CHECK_THROWS_AS(index_for(rules.at(1), {"s1", "o 12"}), SetupError);
}

TEST_CASE_METHOD(Folder, "a rule's SQL and the shapes of its fields are read") {
  const auto rules = load(R"toml([[rule]]
    table = "t"
    where_sql = " a > b; "
    reconcile_every = "1h"
    fields.tags = { type = "list", separator = " ", mapping = { type = "keyword", index = false } }
    [rule.computed]
    z = "a + 1"
    "a.b" = { sql = "f(a)", type = "list", separator = "; " }
    m = { value = { z = [1, 2.0, 0.1], a = "{table}\"" } }
    [[rule.watch]]
    table = "band"
    ids = "SELECT :id"
    [[rule.embed]]
    field = "f"
    table = "e"
    on.a = "b"
    through = { table = "l", on.c = "d", where = "live" }
    many = true
    pluck = "loud"
    limit = 3
    where_sql = "e.x"
    computed.loud = "UPPER(e.name)"
    [[rule]]
    query = "SELECT 1 AS id"
    index = "i"
    id = "id"
  )toml")
                         .rules;
  const auto& rule = rules.at(0);
  CHECK(std::tuple{rule.where_sql, rule.reconcile_every, rule.poll.reconcile_every} == std::tuple{"a > b", 1h, 0h});
  CHECK(Strings{rule.fields.at(0).separator, rule.fields.at(0).mapping} ==
        Strings{" ", R"({"type":"keyword","index":false})"});
  REQUIRE(rule.computed.size() == 3);
  CHECK(Strings{rule.computed[0].column, rule.computed[0].sql, rule.computed[0].at} ==
        Strings{"z", "a + 1", path / "t.toml:7"});
  CHECK(Strings{rule.computed[1].column, rule.computed[1].sql, rule.computed[1].separator} ==
        Strings{"a.b", "f(a)", "; "});
  CHECK(rule.computed[2].value == R"({"z":[1,2.0,0.1],"a":"{table}\""})");
  CHECK(Strings{rule.watches.at(0).table.text(), rule.watches.at(0).ids} == Strings{"band", "SELECT :id"});
  const auto& embed = rule.embeds.at(0);
  CHECK(Strings{embed.pluck, embed.where_sql, embed.computed.at(0).sql,
                embed.through.value_or(Embed::Through{}).where} == Strings{"loud", "e.x", "UPPER(e.name)", "live"});
  CHECK(embed.limit == 3);
  CHECK(rules.at(1).table.text == "query#" + sha256_hex("SELECT 1 AS id\n\nid").substr(0, 8));

  const auto polled = load(kPolling + kRule + "reconcile_every = '1h'").rules.at(0);
  CHECK(std::tuple{polled.reconcile_every, polled.poll.reconcile_every} == std::tuple{0h, 1h});
}

TEST_CASE_METHOD(Folder, "a polling rule may have a query and a schedule") {
  write("q.sql", "SELECT 1 WHERE id > :sql_last_value;\r\n");
  const auto rule = load(kPolling + R"([[rule]]
    query_file = "q.sql"
    index = "i"
    id = ["id"]
    poll = { tracking_column = "id", schedule = "@daily", timezone = "Asia/Tokyo", lookback = "1m", reconcile_every = "1d" }
  )")
                        .rules.at(0);
  CHECK(Strings{rule.query, rule.poll.schedule, rule.poll.schedule_timezone} ==
        Strings{"SELECT 1 WHERE id > :sql_last_value", "@daily", "Asia/Tokyo"});
  CHECK(std::tuple{rule.poll.lookback, rule.poll.reconcile_every} == std::tuple{1min, 24h});
}

TEST_CASE_METHOD(Folder, "a child takes the id prefix of its parent's rule") {
  const auto [database, prefix] = GENERATE(table<std::string, std::string>(
      {{"database = 'd'", "d.orders-"}, {"database_pattern = 'd.'", "{database}.orders-"}}));
  const auto rules = load(
                         "[[rule]]\ntable = 'items'\nindex = 'orders'\n"
                         "join = { field = 'kind', name = 'item', parent = 'order', parent_id = 'o' }\n"
                         "[[rule]]\ntable = 'orders'\nid_prefix = '{database}.{table}-'\n"
                         "join = { field = 'kind', name = 'order' }\n" +
                         database)
                         .rules;
  CHECK(rules.at(0).join.value_or(Join{}).parent_id_prefix == prefix);
  CHECK(expand_id_prefix("{database}{table}", {"{table}", "t"}) == "{table}t");
}

TEST_CASE("two URLs are a whole config") {
  const auto config = config_from_urls("postgres://u:p@h/app", "file:out.ndjson");
  CHECK(std::tuple{config.source.port, config.source.mode} == std::tuple{5432, SourceConfig::Mode::notify});
  CHECK(config.rules.at(0).skip_keyless);
  CHECK(config.rules.at(0).matches({"public", "any"}));
  CHECK_FALSE(config.rules.at(0).matches({"app", "any"}));
  CHECK(config.sink.file == fs::current_path() / "out.ndjson");
  CHECK(config.state.path == fs::current_path() / "tailrace-state");
  CHECK(config_from_urls("", "").rules.at(0).matches({"any", "any"}));
  CHECK_THROWS_WITH(config_from_urls("mysql://u@h", ""), ContainsSubstring("names no database"));
  CHECK_THROWS_WITH(config_from_urls("", "localhost:9200"), ContainsSubstring("--sink is no URL"));
}

TEST_CASE_METHOD(Folder, "a URL from the command line replaces the file's, and keeps its other keys") {
  const std::string text = "\xef\xbb\xbf[source]\r\nurl = '${TAILRACE_TEST_UNSET}'\r\npassword = 'filed'\r\n";
  CHECK(load(text, {.source = "mysql://u@h/d"}).source.password == "filed");
  CHECK(load(text, {.source = "mysql://u:given@h/d"}).source.password == "given");
  const std::string cloud = "sink.cloud_id = 'a:Y2xvdWQuZXhhbXBsZSRlcw=='";
  CHECK(load(cloud).sink.nodes == Strings{"https://es.cloud.example"});
  CHECK(load(cloud, {.sink = "http://h"}).sink.nodes == Strings{"http://h"});
}

TEST_CASE_METHOD(Folder, "a mistake is named with its line") {
  write("cut.json", "{\n\"mappings\": {\n]");
  write("bare.json", R"({"properties": {}})");
  const std::string embed = kRule + "[[rule.embed]]\nfield = 'f'\ntable = 'e'\n";
  const std::string child = "join = { field = 'k', name = 'c', parent = 'p', parent_id = 'x' }\n";
  const auto [text, message] = GENERATE_COPY(table<std::string, std::string>({
      {kRule + "colums = ['a']", ":3: rule.colums is an unknown key; did you mean \"columns\"?"},
      {"[sorce]", ":1: sorce is an unknown key; did you mean \"source\"?"},
      {kRule + "[rule.fields]\na = { tipe = 'list' }", ":4: rule.fields.a.tipe is an unknown key"},
      {kRule + "[rule.poll]\nwhere = 'a'", ":3: rule.poll is only for polling"},
      {"[state]\ntable = 't'", ":2: state.table is an unknown key; it belongs under [[rule]]"},
      {"[rule]\ntable = 't'", ":1: rule has a table; give each one the header [[rule]]"},
      {"[[source]]", ":1: source has a list"},
      {"\n[sink\n", ":2:6: bad table header"},
      {"[[rule]]\nindex = 'i'", ":1: rule.table is missing"},
      {"source.url = 'mysql://u@h'\n" + kRule, ":2: rule.database is missing"},
      {kRule + "table_pattern = 'a'", ":3: rule.table_pattern contradicts table"},
      {kRule + "columns = ['a']\nexclude = ['b']", ":4: rule.exclude contradicts columns"},
      {kRule + "columns = ['a', 1]", ":3: rule.columns has an integer"},
      {kRule + "id = []", ":3: rule.id is empty"},
      {kRule + "where = ' '", ":3: rule.where is empty"},
      {kRule + "id = ['a', 'a']", ":3: rule.id has \"a\" twice"},
      {kRule + "index = 'Films'", ":3: rule.index gives \"Films\", which cannot name an index"},
      {kRule + "id_prefix = '{tabel}'", ":3: rule.id_prefix holds {tabel}"},
      {kRule + "write = 'update'\npipeline = 'p'", ":4: rule.pipeline contradicts write"},
      {kRule + "on_delete = 'keep'", ":3: rule.on_delete is \"keep\"; use one of delete, ignore"},
      {kRule + "mapping = 'none.json'", ":3: rule.mapping cannot be read from"},
      {kRule + "mapping = 'cut.json'", ":3: rule.mapping is not JSON at cut.json:3"},
      {kRule + "mapping = 'bare.json'", ":3: rule.mapping finds the unknown key \"properties\""},
      {kRule + child, ":3: rule.join has the parent \"p\", but no rule"},
      {kRule + child + kRule + "join = { field = 'k', name = 'p', parent = 'c', parent_id = 'x' }", "form a circle"},
      {kRule + child + kRule + "routing = 'r'\njoin = { field = 'k', name = 'p' }", "set routing"},
      {kRule + "fields.a.type = 'keyword'", "write mapping = { type = \"keyword\" } in its place"},
      {kRule + "fields.a.separator = ';'", ":3: rule.fields.a.separator is only for a list"},
      {kRule + "fields.a = { type = 'list', separator = '' }", ":3: rule.fields.a.separator is empty"},
      {kRule + "fields.a.mapping = 'keyword'", ":3: rule.fields.a.mapping has a string"},
      {kRule + "fields.a.mapping.index = false", ":3: rule.fields.a.mapping has no type"},
      {kRule + "where_sql = ';'", ":3: rule.where_sql is empty"},
      {kRule + "computed.a = 1", ":3: rule.computed.a has an integer"},
      {kRule + "computed.a.b = 'c'", ":3: rule.computed.a has neither sql nor value"},
      {kRule + "computed.a = { sql = 'b', value = 1 }", ":3: rule.computed.a.value contradicts sql"},
      {kRule + "computed.a = { value = 1, type = 'list' }", ":3: rule.computed.a.type contradicts value"},
      {kRule + "computed.a.value = 2024-02-29", ":3: rule.computed.a.value has a date or time; give a string"},
      {kRule + "computed.a.value" + repeated(".a", 5000) + " = 1", "is past the limit of 16 levels"},
      {kRule + "[[rule.watch]]\ntable = 'w'", ":3: rule.watch.ids is missing"},
      {embed + "on.a = 'b'\nlimit = 1", ":7: rule.embed.limit is for an array"},
      {embed + "on.a = 'b'\npluck = 'c'\ncolumns = 'c'", ":7: rule.embed.pluck contradicts columns"},
      {"[[rule]]\nquery = 'SELECT :sql_last_value'\nindex = 'i'\nid = 'a'",
       ":2: rule.query uses :sql_last_value, which is only"},
      {kPolling + kRule + "reconcile_every = '1h'\npoll.reconcile_every = '1h'",
       ":5: rule.poll.reconcile_every is also set"},
      {"[[rule]]\ntable = 'tenant_*'", "so write table_pattern = 'tenant_.*'"},
      {embed, ":3: rule.embed.on is missing"},
      {"[[rule]]\ntable_pattern = '('", ":2: rule.table_pattern is no pattern"},
      {kPolling + "[[rule]]\nquery = 'SELECT 1'\nindex = 'i'", ":3: rule.query has no table to take the id from"},
      {kPolling + kRule + "poll.every = 5", ":4: rule.poll.every has an integer; give a duration"},
      {kPolling + kRule + "poll.every = '5'", ":4: rule.poll.every is \"5\", which is no duration"},
      {kPolling + kRule + "poll.schedule = '61 * * * *'", ":4: rule.poll.schedule has \"61\" for the minute"},
      {"source.mode = 'notify'", "use one of binlog, poll"},
      {"source.timezone = 'Mars/Olympus'", ":1: source.timezone is \"Mars/Olympus\""},
      {"source.server_id = 0", "source.server_id is 0; give 1 to 4294967295"},
      {"source.url = 'mysql://h:65536/d'", "source.url has a port out of range"},
      {"source.password = '${TAILRACE_TEST_UNSET}'", "needs the environment variable TAILRACE_TEST_UNSET"},
      {"source.cert_file = 'cut.json'", "source.cert_file needs key_file"},
      {"source.read_url = 'mysql://r/d'", "source.read_url needs url"},
      {"[source]\nurl = 'mysql://h/d'\nread_url = 'postgresql://r/d'", ":3: source.read_url names another kind"},
      {"[source]\nurl = 'mysql://h/d'\nread_url = 'mysql://r/e'", "source.read_url names another database"},
      {"[source]\nurl = 'mysql://h/d'\nread_url = 'r'", "source.read_url is no URL"},
      {"[source]\nurl = 'mysql://h/d'\nmode = 'poll'\nread_url = 'mysql://r'", "does not go with polling"},
      {"source.password_command = []", "source.password_command is empty"},
      {"[source]\nurl = 'mysql://u:p@h/d'\npassword_command = ['a']", ":3: source.password_command contradicts"},
      {"[sink]\npassword_file = 'a'\npassword_command = ['a']", ":3: sink.password_command contradicts password_file"},
      {"sink.password_command = ['a']", "sink.password_command has no user"},
      {"[sink]\nurl = 'https://a'\ncloud_id = 'a'", ":3: sink.cloud_id contradicts url"},
      {"sink.cloud_id = 'a:b'", "sink.cloud_id is no Cloud ID"},
      {"sink.ca_fingerprint = 'ab:cd'", "sink.ca_fingerprint is no SHA-256 fingerprint"},
      {"[sink]\nurl = 'http://a'\nca_fingerprint = '" + std::string(64, 'A') + "'", "is of no use with http://"},
      {"sink.ca_file = 'none'", "sink.ca_file cannot be read"},
      {"sink.url = ['http://a', 'file:b']", "sink.url has a file in a list"},
      {"sink.max_batch_bytes = '9999999999999999999999GB'", "which is no size"},
      {"sink.url = 'file:b'\nstate.index = 's'", ":2: state.index needs a cluster"},
      {"state.index = 't'\n" + kRule, "state.index is also a rule's index"},
      {"[audit]\nrepair = false", ":1: audit has neither every nor schedule"},
      {"[audit]\nevery = '1h'\nschedule = '@daily'", ":3: audit.schedule contradicts every"},
      {"[audit]\nevery = '1h'\ntimezone = 'UTC'", ":3: audit.timezone needs schedule"},
      {"audit.every = '0s'", ":1: audit.every is zero"},
      {"audit.schedule = '0 0 30 2 *'", ":1: audit.schedule is \"0 0 30 2 *\", which never fires"},
      {"http.listen = 'localhost'", "http.listen has no port"},
      {std::string{"\xff\xfe[\0s\0", 6}, "save the file as UTF-8"},
  }));
  CHECK_THAT(mistake(text), ContainsSubstring(message));
}

TEST_CASE_METHOD(Folder, "a replica has the source's settings, but for those in its URL") {
  const std::string source = "[source]\nurl = 'mysql://u@h:1/d'\npassword_command = ['a']\ntls = 'required'\n";
  const auto plain = load(source + "read_url = 'mysql://r'").source.replica;
  CHECK(plain->address() == "r:3306");
  CHECK(plain->user == "u");
  CHECK(plain->database == "d");
  CHECK(plain->tls == TlsMode::required);
  CHECK(plain->password_command.is_set());

  const auto own = load(source + "read_url = 'mysql://v:p@r:2/d'").source.replica;
  CHECK(own->user == "v");
  CHECK(own->current_password({}) == "p");
}

TEST_CASE_METHOD(Folder, "an audit is off unless given, and mends unless repairs are only reported") {
  CHECK_FALSE(load("").audit);
  const AuditConfig daily = load("audit.every = '24h'").audit.value();
  CHECK(std::tuple{daily.every, daily.repair, daily.max_rows_per_second} == std::tuple{24h, true, uint64_t{2000}});
  CHECK_FALSE(load("source.reconcile = 'report'\naudit.every = '1h'").audit.value().repair);
  CHECK(load("source.reconcile = 'report'\naudit = { every = '1h', repair = true }").audit.value().repair);
  const AuditConfig nightly = load("audit = { schedule = '0 3 * * *', timezone = '+02:00' }").audit.value();
  CHECK(nightly.schedule.value().next_after({}) == Schedule::Time{1h});

  const auto configs = split_by_sink(load("audit.every = '1h'\nsink.url = 'http://a'\nsinks.copy.url = 'file:b'"));
  CHECK(configs.at(0).audit);
  CHECK_FALSE(configs.at(1).audit);
}

TEST_CASE_METHOD(Folder, "size and nesting have limits") {
  CHECK_THAT(mistake(std::string(2 << 20, '\n')), ContainsSubstring("limit of 1 MiB"));
  CHECK_THAT(mistake(repeated("a.", 400'000) + "a = 1"), ContainsSubstring("limit of 20000 dots"));
  CHECK_THAT(mistake("a = " + repeated("[", 100'000)), ContainsSubstring("nested"));
  CHECK_THAT(mistake(kRule + repeated("embed = [{ ", 17) + repeated("}]", 17)),
             ContainsSubstring("limit of 16 levels"));
  write("deep.json", repeated("[", 100'000));
  CHECK_THAT(mistake(kRule + "mapping = 'deep.json'"), ContainsSubstring("too deep"));
}

TEST_CASE_METHOD(Folder, "no mistake gives a secret away") {
  const auto message = mistake(GENERATE(
      as<std::string>{}, "source.password = t7391", "source.password = 7391",
      "source.password = 73917391739173917391739173", "source.password = \"a\"7391", "source.password = '${7391'",
      "source.password = 7391-99-99", "source.url = 'mysql://u:7391x/d'", "source.url = 'u:7391@h'",
      "source.url = 'mysql://h/d?password=7391'", "source = { url = 'mysql://u:7391@h/d', password = '73910' }",
      "sink.url = 'ftp://u:7391@h'", "sink.api_key = 'ApiKey 7391'"));
  const auto after_path = message.substr(message.find("t.toml"));
  CHECK_THAT(after_path, !ContainsSubstring("7391"));
}

TEST_CASE("the schema and the manual have the loader's keys") {
  using namespace config;
  const auto schema = read_schema();
  const auto manual = read_text_file(TAILRACE_SOURCE_DIR "/docs/configuration.md");
  const std::map<std::string, Keys> tables{
      {"", kFileKeys},       {"source", kSourceKeys},   {"sink", kSinkKeys},   {"state", kStateKeys},
      {"http", kHttpKeys},   {"rule", kRuleKeys},       {"field", kFieldKeys}, {"join", kJoinKeys},
      {"embed", kEmbedKeys}, {"through", kThroughKeys}, {"poll", kPollKeys},   {"computed", kComputedKeys},
      {"watch", kWatchKeys}, {"audit", kAuditKeys}};
  for (const auto& [name, keys] : tables) {
    const auto& table = name.empty() ? schema : schema.at("$defs").at(name);
    Keys described;
    for (const auto& property : table.at("properties").as_object()) described.emplace_back(property.key());
    CHECK_THAT(described, Catch::Matchers::UnorderedEquals(keys));
    for (const auto& key : keys) {
      CHECK_THAT(manual, ContainsSubstring("`" + key + "`") || ContainsSubstring(key + "]"));
    }
  }
}

TEST_CASE_METHOD(Folder, "the schema's choices and ranges are the loader's") {
  const auto schema = read_schema();
  const auto [name, start] = GENERATE(
      table<std::string, std::string>({{"source", "[source]\n"},
                                       {"sink", "[sink]\n"},
                                       {"audit", "[audit]\nevery = '1h'\n"},
                                       {"rule", kRule},
                                       {"field", kRule + "[rule.fields.a]\n"},
                                       {"embed", kRule + "[[rule.embed]]\nfield = 'f'\ntable = 'e'\non.a = 'b'\n"}}));
  for (const auto& property : schema.at("$defs").at(name).at("properties").as_object()) {
    const auto line = start + std::string{property.key()} + " = ";
    const auto& about = property.value().as_object();
    CAPTURE(line);
    if (about.contains("minimum")) {
      const auto range =
          std::to_string(about.at("minimum").as_int64()) + " to " + std::to_string(about.at("maximum").as_int64());
      CHECK(mistake(line + "-1").ends_with("give " + range));
    }
    if (!about.contains("enum") || property.key() == "mode") continue;  // The modes depend on the vendor.
    std::string choices;
    for (const auto& choice : about.at("enum").as_array())
      choices += (choices.empty() ? "" : ", ") + std::string{choice.as_string()};
    CHECK(mistake(line + "'?'").ends_with("use one of " + choices));
  }
}

TEST_CASE_METHOD(Folder, "a wildcard is turned into the pattern that was meant") {
  const auto [names, meant] = GENERATE(table<std::string, std::string>({
      {"table = 'tenant_*'", "table_pattern = 'tenant_.*'"},
      {"table = 'tenant_.*'", "table_pattern = 'tenant_.*'"},
      {"table_pattern = 'tenant_*'", "table_pattern = 'tenant_.*'"},
      {"table_pattern = '%_log'", "table_pattern = '.*_log'"},
      {"table = 't'\ndatabase = 'tenant_*'", "database_pattern = 'tenant_.*'"},
      {"table = 't'\ndatabase_pattern = 'tenant_*'", "database_pattern = 'tenant_.*'"},
      {"table_pattern = 'a.*_[0-9]*(_b)*\\d*'", "no advice"},
      {"table = 't'", "no advice"},
  }));
  const auto rule = load("[[rule]]\nindex = 'i'\n" + names).rules.at(0);
  CHECK_THAT(wildcard_advice(rule).value_or("no advice"), Catch::Matchers::EndsWith(meant));
}

TEST_CASE("only a near name is suggested") {
  const Strings names{"id", "index", "password", "password_file"};
  CHECK(nearest_name("INDXE", names) == "index");
  CHECK(nearest_name("passwd", names) == "password");
  CHECK(did_you_mean("colour", names).empty());
}

}  // namespace tailrace
