// Runs random cases on real servers, and compares each index with what the server says. See docs/development.md.
#include <fmt/format.h>

#include <cstdio>
#include <map>
#include <optional>
#include <random>

#include "test/hunt/generator.hpp"
#include "test/hunt/shrinker.hpp"

namespace tailrace::test::hunt {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kUsage = R"(Usage: ./dev hunt [SECONDS] [OPTION...]

  SECONDS            how long to start new cases, shared among the servers (default 60)
  --server KIND      hunt on this server; may be repeated (default: mysql-8.4, mariadb and postgresql)
  --seed N           the first seed (default: a random one)
  --cases N          run this many seeds on each server, however long they take
  --sql              run only the seeds whose rules have SQL
  --logical          follow PostgreSQL by its log, and not by triggers
  --shrink SECONDS   the most time for shrinking each failure (default 300)
  --no-shrink        keep each failure as it was generated
  --replay FILE      run this scenario, and shrink it only if --shrink is given
  --print            print the scenario of --seed, and run nothing
  --out FOLDER       where failures go (default build/findings)
)";

struct Options {
  std::chrono::seconds time{60};
  Names servers;
  uint64_t seed = std::random_device{}() % 1'000'000 * kSeedsPerServer;
  std::optional<uint64_t> cases;
  std::optional<std::chrono::seconds> shrink_time;
  fs::path replay;
  bool only_sql = false;
  bool is_logical = false;
  bool prints = false;
  fs::path out = "build/findings";
};

Options parse_options(const Arguments& words) {
  Options options;
  for (size_t at = 0; at < words.size(); ++at) {
    const auto& word = words[at];
    if (word == "--server") {
      options.servers.push_back(words.at(++at));
    } else if (word == "--seed") {
      options.seed = std::stoull(words.at(++at));
    } else if (word == "--cases") {
      options.cases = std::stoull(words.at(++at));
    } else if (word == "--sql") {
      options.only_sql = true;
    } else if (word == "--logical") {
      options.is_logical = true;
    } else if (word == "--shrink") {
      options.shrink_time = std::chrono::seconds(std::stoi(words.at(++at)));
    } else if (word == "--no-shrink") {
      options.shrink_time = 0s;
    } else if (word == "--replay") {
      options.replay = words.at(++at);
    } else if (word == "--print") {
      options.prints = true;
    } else if (word == "--out") {
      options.out = words.at(++at);
    } else {
      options.time = std::chrono::seconds(std::stoi(word));
    }
  }
  if (options.servers.empty()) options.servers = {"mysql-8.4", "mariadb", "postgresql"};
  return options;
}

Script script_of(const std::string& kind, uint64_t seed, const Options& options) {
  Script script = generate(kind, seed);
  if (options.is_logical && kind == "postgresql") script.insert(script.begin(), "-- @logical");
  return script;
}

void keep_finding(Runner& runner, Finding finding, std::chrono::seconds shrink_time, fs::path file) {
  if (shrink_time > 0s) finding = shrink(runner, std::move(finding), shrink_time);
  fs::create_directories(file.parent_path());
  std::string header;
  for (const auto& line : split(finding.result.detail, '\n')) header += fmt::format("-- {}\n", line);
  write_file(file, header + write_script(finding.script));
  fmt::print("  kept as {}, with its log beside it\n", file.string());
  write_file(file.replace_extension(".log"), finding.result.log);
}

bool hunt_on(const std::string& kind, const Options& options) {
  Runner runner(kind);
  const auto began = Clock::now();
  const auto deadline = began + options.time / std::ssize(options.servers);
  std::map<std::string_view, int> counts;
  uint64_t cases = 0;
  size_t documents = 0;
  bool is_clean = true;
  for (auto seed = options.seed; options.cases ? cases < *options.cases : Clock::now() < deadline; ++seed) {
    if (options.only_sql && !has_sql(seed)) continue;
    ++cases;
    const auto script = script_of(kind, seed, options);
    const auto result = runner.run(Scenario(script));
    ++counts[result.name()];
    documents += result.documents;
    if (result.kind == Result::Kind::equal) continue;
    fmt::print("{} seed {}: {}: {}\n", kind, seed, result.name(), result.detail);
    if (!result.is_failure()) continue;
    is_clean = false;
    keep_finding(runner, {script, result}, options.shrink_time.value_or(300s),
                 options.out / fmt::format("{}-{}.sql", kind, seed));
  }
  Names parts;
  for (const auto& [name, count] : counts) parts.push_back(fmt::format("{} {}", count, name));
  fmt::print("{}: {} cases from seed {} in {} s, {} documents compared: {}\n", kind, cases, options.seed,
             (Clock::now() - began) / 1s, documents, fmt::join(parts, ", "));
  if (is_clean && 2 * static_cast<uint64_t>(counts["equal"]) < cases) {
    fmt::print("{}: most cases ended early, so they prove little\n", kind);
    return false;
  }
  return is_clean;
}

// A file with no tags is for MySQL and MariaDB.
bool is_for(const Script& script, const std::string& kind) {
  const auto found = std::ranges::find_if(script, [](const auto& entry) { return entry.starts_with("-- @tags"); });
  const auto tags = found == script.end() ? "[mysql][mariadb]" : *found;
  if (contains(tags, '[' + kind + ']')) return true;
  return kind.starts_with("mysql") &&
         (contains(tags, "[mysql]") || (kind != "mysql-5.7" && contains(tags, "[mysql-8-up]")));
}

bool replay(const Options& options) {
  const auto script = read_script(read_file(options.replay));
  const Scenario scenario(script);
  int runs = 0;
  bool passes = true;
  for (const auto& kind : options.servers) {
    if (!is_for(script, kind)) continue;
    ++runs;
    Runner runner(kind);
    const auto result = runner.run(scenario);
    const bool is_refusal = result.kind == Result::Kind::refused || result.kind == Result::Kind::announced;
    const bool is_fine = result.kind == Result::Kind::equal || (is_refusal && scenario.tolerates_refusals);
    fmt::print("{}{}: {} {}\n", result.kind == Result::Kind::equal ? "" : result.log, kind, result.name(),
               result.detail);
    passes = passes && is_fine;
    if (result.is_failure() && options.shrink_time)
      keep_finding(runner, {script, result}, *options.shrink_time, options.out / options.replay.filename());
  }
  if (runs == 0) throw std::runtime_error("the scenario's tags name none of the servers; choose one with --server");
  return passes;
}

bool run_all(const Options& options) {
  if (!options.replay.empty()) return replay(options);
  bool is_clean = true;
  for (const auto& kind : options.servers) {
    if (options.prints) {
      fmt::print("{}", write_script(script_of(kind, options.seed, options)));
    } else if (!hunt_on(kind, options)) {
      is_clean = false;
    }
  }
  return is_clean;
}

}  // namespace
}  // namespace tailrace::test::hunt

int main(int argc, char** argv) {
  using namespace tailrace::test::hunt;
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::optional<Options> options;
  try {
    options = parse_options({argv + 1, argv + argc});
    return run_all(*options) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", options ? error.what() : kUsage);
    return 2;
  }
}
