// The Helm chart, and many sources that are set up as it does.
#include <fmt/core.h>

#include <array>
#include <deque>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"
#include "test/harness/workload.hpp"

namespace tailrace::test {
namespace {

constexpr auto kChart = TAILRACE_SOURCE_DIR "/packaging/helm";

// A real API server, with no node and no controller. Its clients see no other cluster.
class Kubernetes : public Server {
 public:
  explicit Kubernetes(const Server& etcd) : Server{"kubernetes", {std::to_string(etcd.port())}} {}

  Outcome run_client(const std::string& name, const Arguments& arguments, const std::string& input = {}) const {
    const Arguments only_this{"env", "-i", "HOME=" + folder().string(),
                              "KUBECONFIG=" + (folder() / "kubeconfig").string()};
    return run(Arguments{program(name)} + arguments, {.input = input, .prefix = only_this});
  }
  Outcome install(const std::string& values) const {
    return run_client("helm", {"upgrade", "--install", "shop", kChart, "--namespace=search", "--values=-"}, values);
  }
  Json get(const std::string& what) const {
    return Json::parse(run_client("kubectl", {"get", what, "--namespace=search", "--output=json"}).out);
  }
};

// The namespace warns of pods that are not locked down. The two types stand in for the Prometheus Operator's.
std::string cluster_objects() {
  std::string objects = R"(
apiVersion: v1
kind: Namespace
metadata: {name: search, labels: {pod-security.kubernetes.io/warn: restricted}})";
  for (const auto& [kind, plural] : {std::pair{"PodMonitor", "podmonitors"}, {"PrometheusRule", "prometheusrules"}}) {
    objects += replace_all(replace_all(R"(
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: PLURAL.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: KIND, plural: PLURAL}
  versions:
    - {name: v1, served: true, storage: true,
       schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}})",
                                       "KIND", kind),
                           "PLURAL", plural);
  }
  return objects;
}

// One source, with its leader and its standby.
struct Shard {
  Shard(int number, const Sandbox& target, const std::string& rule) : name{std::to_string(number)} {
    box.sql(kItems + add_items(30) + "ALTER TABLE t ADD bucket INT AS (qty % 2) STORED");
    box.configure({.rules = rule + "id_prefix = '${SHARD}-'",
                   .sink = "concurrency = 1",
                   .state = fmt::format("index = '{}-${{SHARD}}'", target.index("state"))});
  }

  Launch launch() const { return {.prefix = {"env", "SHARD=" + name}}; }
  Process start() const { return box.start({"sync"}, launch()); }

  // It lets a Process, which cannot be moved, be made in place.
  struct Running {
    explicit Running(const Shard& shard) : process{shard.start()} {}
    Process process;
  };

  const std::string name;
  const Sandbox box;
  std::optional<Running> leader;
  std::optional<Running> standby;
  std::optional<Process> load;
};

std::string family_rule(const Sandbox& target) {
  return fmt::format("[[rule]]\ntable = 't'\nindex = '{0}-{{bucket}}'\nalias = '{0}'\n", target.index());
}

void kill_leaders_under_load(const Sandbox& target, const std::string& rule) {
  std::deque<Shard> shards;
  for (int number = 1; number <= 8; ++number) shards.emplace_back(number, target, rule);
  const auto holds_all_tables = [&] {
    Documents all;
    for (const Shard& shard : shards) all = all + with_id_prefix(shard.box.expected(), shard.name + '-');
    return target.holds(all);
  };

  // All eight find the index missing.
  for (Shard& shard : shards) shard.leader.emplace(shard);
  for (Shard& shard : shards) {
    REQUIRE(shard.leader->process.logs("following"));
    shard.standby.emplace(shard);
    const auto changes = replace_all(shuffle_items(std::stoul(shard.name), 1000), "SLEEP(0.003)", "SLEEP(0.2)");
    shard.load.emplace(shard.box.source->client(shard.box.database), Launch{.input = changes});
  }
  for (Shard& shard : shards) {
    REQUIRE(shard.standby->process.logs("standing by"));
    shard.box.sql(add_items(200, 1000));
    REQUIRE(shard.leader->process.kill());
  }
  // This one's standby has to sweep the shared index.
  shards.front().box.sql("TRUNCATE t");
  for (Shard& shard : shards) REQUIRE(shard.standby->process.logs("following"));
  for (Shard& shard : shards) REQUIRE(shard.load->kill());

  CHECK(eventually(holds_all_tables));
  for (Shard& shard : shards) {
    INFO(shard.standby->process.log());
    CHECK(shard.box.run({"verify"}, shard.launch()).ok());
    CHECK(shard.standby->process.stop().ok());
  }
  CHECK(holds_all_tables());
}

}  // namespace

TEST_CASE("an API server takes the chart, and tailrace takes each shard's config", "[mysql-8.4][slow]") {
  const Server etcd{"etcd", {}};
  const Kubernetes cluster{etcd};
  REQUIRE(cluster.run_client("kubectl", {"create", "--filename=-"}, cluster_objects()).ok());
  CHECK(cluster.run_client("helm", {"lint", "--strict", kChart}).ok());

  const std::array<Sandbox, 2> boxes;
  const Sandbox& box = boxes[0];
  for (const Sandbox& one : boxes) one.sql(kItems + add_items(3));
  const std::string config = fmt::format(R"(
files: {{mapping.json: '{{"mappings": {{}}}}'}}
prometheus: {{podMonitor: true, alerts: true}}
config: |
  source = {{ url = "mysql://${{DB}}@127.0.0.1:{}/${{DB}}", password = "${{DB_PASSWORD}}" }}
  sink = {{ url = "{}" }}
  [[rule]]
  table = "t"
  index = "{}"
  mapping = "mapping.json"
)",
                                         box.source->port(), box.search.url(), box.index());
  const std::string prefix = "  id_prefix = '${SHARD}-'\n";
  const std::string shards = fmt::format(
      "shards: [{{name: '0', env: {{DB: {}}}, stateIndex: {}}}, {{name: '1', env: {{DB: {}}}, stateIndex: {}, "
      "secrets: [own]}}]",
      box.database, box.index("state0"), boxes[1].database, box.index("state1"));
  CHECK(cluster.install(config + shards).mentions("does not tell the shards apart"));
  CHECK(cluster.install(config + prefix + "shards: [{name: a}, {name: a}]").mentions("two shards have the name a"));
  CHECK(cluster.install(config + "  [state]").mentions("which the chart sets"));
  CHECK(cluster.install("shard: []").mentions("'shard' not allowed"));

  // It writes the files of a shard's pod, and gives its environment.
  const auto launch_of = [&](const Json& deployment) {
    const Json files = cluster.get("configmap/shop")["data"];
    for (const Json& file : files.items) write_file(box.folder / file.key, file.text);
    Launch launch{.prefix = {"env", fmt::format("DB_PASSWORD={}", kPassword)}};
    for (const Json& variable : deployment["spec"]["template"]["spec"]["containers"].items.at(0)["env"].items)
      launch.prefix.push_back(variable["name"].text + '=' + variable["value"].text);
    return launch;
  };
  // The URLs of the default config are replaced, so that it reaches only the test's servers.
  REQUIRE(cluster.install("").ok());
  const Launch by_default = launch_of(cluster.get("deployment/shop-main"));
  CHECK(by_default.prefix.back() == "STATE_INDEX=tailrace-state-search.shop.main");
  CHECK(box.run({"status", "--source", box.source_url(), "--sink", box.search.url()}, by_default)
            .mentions("not running"));

  const auto upgrade = cluster.install(config + prefix + shards);
  REQUIRE(upgrade.ok());
  CHECK(upgrade.err.empty());
  const auto deployments = cluster.get("deployments")["items"].items;
  REQUIRE(deployments.size() == 2);
  for (const Json& deployment : deployments) {
    CHECK(deployment["spec"]["replicas"].integer() == 2);
    const Json& container = deployment["spec"]["template"]["spec"]["containers"].items.at(0);
    CHECK(container["readinessProbe"]["httpGet"]["path"].text == "/healthz");
    CHECK(container["envFrom"].items.size() == (&deployment == deployments.data() ? 1 : 2));
    // A one-shot run opens no port.
    CHECK(box.run({"sync", "--until", "end"}, launch_of(deployment)).ok());
  }
  CHECK(box.holds(with_id_prefix(box.expected(), "0-") + with_id_prefix(boxes[1].expected(), "1-")));

  // Prometheus's own templates pass through Helm unchanged.
  CHECK(contains(cluster.get("prometheusrule/shop")["spec"]["groups"].dump(), "{{ $labels.instance }}"));
}

TEST_CASE("eight sources keep one index right while their leaders are killed", "[mysql-8.4][slow]") {
  const Sandbox target;
  kill_leaders_under_load(target, target.rule());
}

TEST_CASE("eight sources keep one family right while their leaders are killed", "[mysql-8.4][slow]") {
  const Sandbox target;
  kill_leaders_under_load(target, family_rule(target));
  CHECK(target.search.indices(target.index()).size() == 2);
}

TEST_CASE("a source that another has dropped from the writers of a member enters itself again", "[mysql-8.4]") {
  const Sandbox target;
  const Shard first{1, target, family_rule(target)};
  const Shard second{2, target, family_rule(target)};
  const auto catch_up = [](const Shard& shard) {
    return shard.box.run({"sync", "--until", "end"}, shard.launch()).ok();
  };
  REQUIRE(catch_up(first));
  const std::string member = target.index() + "-0";
  const Json before = target.search.call("GET", '/' + member + "/_mapping").items.at(0)["mappings"]["_meta"];
  REQUIRE(catch_up(second));

  // This is what a writer does that read the list just before the second source added itself.
  target.search.call("PUT", '/' + member + "/_mapping", R"({"_meta":)" + before.dump() + '}');
  second.box.sql("TRUNCATE t");
  CHECK(catch_up(second));
  CHECK(target.holds(with_id_prefix(first.box.expected(), "1-")));
}

}  // namespace tailrace::test
