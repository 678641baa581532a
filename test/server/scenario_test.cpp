// Makes a test of each file in test/scenarios. docs/development.md describes their format.
#include <fmt/core.h>

#include <map>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"

namespace tailrace::test {
namespace {

constexpr std::string_view kScenarioPrefix = "scenario ";
constexpr auto kScenarioFolder = TAILRACE_SOURCE_DIR "/test/scenarios";

class Scenario {
 public:
  explicit Scenario(const fs::path& file) {
    std::string* section = &parts_["schema"];
    for (const auto& line : split(read_file(file), '\n')) {
      if (!line.starts_with("-- @")) {
        *section += line + '\n';
        continue;
      }
      const auto name = line.substr(4, line.find(' ', 4) - 4);
      const auto part = parts_.find(name);
      if (part == parts_.end()) throw std::runtime_error(fmt::format("{}: unknown line '{}'", file.string(), line));
      part->second = line.substr(std::min(line.size(), 5 + name.size()));
      if (name == "rows" || name == "changes") section = &part->second;
    }
  }

  const std::string& operator[](const std::string& part) const { return parts_.at(part); }
  std::vector<std::string> tables() const { return split(parts_.at("tables"), ' '); }
  bool may_reread(std::string_view path) const { return contains(parts_.at("rereads"), path); }

 private:
  std::map<std::string, std::string> parts_{{"schema", ""},  {"rows", ""},    {"changes", ""},
                                            {"tables", "t"}, {"rereads", ""}, {"tags", "[mysql][mariadb]"}};
};

// A dump holds only six digits of a FLOAT.
Documents as_dumped(Documents documents) {
  for (auto& document : documents) {
    for (auto& field : document.source.items) {
      if (field.precision == Json::Precision::as_float) field.precision = Json::Precision::six_digits;
    }
  }
  return documents;
}

// Each path has its own config, state and indices, and all of them watch one run of the SQL.
class ScenarioRun {
 public:
  explicit ScenarioRun(const fs::path& file) : scenario_(file) {
    for (const std::string path : {"service", "lag", "binlog", "dump", "live"}) {
      Settings settings{.state = fmt::format("path = '{}-state'", path)};
      for (const auto& table : scenario_.tables()) {
        settings.rules += fmt::format("[[rule]]\ntable = '{}'\nindex = '{}'\n", table, box_.index(path + table));
      }
      box_.configure(settings, path + ".toml");
    }
  }

  void run() {
    box_.sql(scenario_["schema"]);
    const auto start = box_.mysql().position();
    box_.sql(scenario_["rows"]);
    CHECK(catch_up("lag").ok());

    auto service = box_.start({"sync", "-c", "service.toml"});
    // With its backfill done, the service meets each change as it happens.
    const auto first = scenario_.tables().front();
    CHECK(box_.comes_to_hold(service, box_.expected(first), "service" + first));
    box_.sql(scenario_["changes"]);
    for (const auto& table : scenario_.tables()) wanted_[table] = box_.expected(table);
    for (const auto& [table, want] : wanted_) CHECK(box_.comes_to_hold(service, want, "service" + table));
    CHECK(service.stop().ok());

    follow("lag", {});
    follow("binlog", {"--from", start});
    import_dump();
    compare("live", catch_up("live"));
  }

 private:
  Outcome catch_up(const std::string& path, const Arguments& more = {}) const {
    return box_.catch_up(Arguments{"-c", path + ".toml"} + more);
  }

  // Reading the table again would hide a fault of the decoders, so a scenario has to allow it.
  void follow(const std::string& path, const Arguments& more) const {
    const auto read_before = box_.rows_read();
    const auto outcome = catch_up(path, more);
    compare(path, outcome);
    CAPTURE(path, outcome.err);
    if (!scenario_.may_reread(path)) CHECK(box_.rows_read() == read_before);
  }

  void import_dump() const {
    const auto outcome = box_.run({"backfill", "-c", "dump.toml", "--dump", box_.dump()});
    CHECK(outcome.ok());
    if (!scenario_.may_reread("dump")) {
      CAPTURE(outcome.err);
      for (const auto& [table, want] : wanted_) CHECK(box_.holds(as_dumped(want), "dump" + table));
    }
    compare("dump", catch_up("dump"));
  }

  void compare(const std::string& path, const Outcome& outcome) const {
    CAPTURE(path, outcome.err);
    CHECK(outcome.ok());
    for (const auto& [table, want] : wanted_) {
      CAPTURE(table);
      CHECK(box_.holds(want, path + table));
    }
  }

  Scenario scenario_;
  Sandbox box_;
  std::map<std::string, Documents> wanted_;
};

void run_scenario() {
  const auto name = Catch::getResultCapture().getCurrentTestName().substr(kScenarioPrefix.size());
  ScenarioRun(fs::path(kScenarioFolder) / (name + ".sql")).run();
}

[[maybe_unused]] const bool kScenariosRegistered = [] {
  for (const auto& file : fs::directory_iterator(kScenarioFolder)) {
    if (file.path().extension() != ".sql") continue;
    const auto name = std::string(kScenarioPrefix) + file.path().stem().string();
    const auto tags = Scenario(file)["tags"];
    REGISTER_TEST_CASE(run_scenario, name, tags);
  }
  return true;
}();

}  // namespace
}  // namespace tailrace::test
