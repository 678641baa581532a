// Runs a few seeds of test/hunt, and makes a test of each file in test/findings.
#include "test/catch.hpp"
#include "test/harness/server.hpp"

namespace tailrace::test {
namespace {

constexpr std::string_view kFindingPrefix = "finding ";
constexpr auto kFindingFolder = TAILRACE_SOURCE_DIR "/test/findings";

Outcome hunt(const Arguments& arguments) {
  const auto program = fs::read_symlink("/proc/self/exe").replace_filename("hunt");
  // One hunt runs tailrace many times.
  return Process{Arguments{program, "--server", source_under_test()} + arguments}.wait(5 * kPatience);
}

TEST_CASE("random cases leave the index equal to the tables", "[mysql][mariadb][postgresql][slow]") {
  CHECK(hunt({"--seed", "1", "--cases", "4", "--no-shrink"}).ok());
  CHECK(hunt({"--sql", "--seed", "1", "--cases", "2", "--no-shrink"}).ok());
}

TEST_CASE("random cases by PostgreSQL's log leave the index equal to the tables", "[postgresql][slow]") {
  CHECK(hunt({"--logical", "--seed", "1", "--cases", "2", "--no-shrink"}).ok());
}

void replay_finding() {
  const auto name = Catch::getResultCapture().getCurrentTestName().substr(kFindingPrefix.size());
  CHECK(hunt({"--replay", fs::path(kFindingFolder) / (name + ".sql")}).ok());
}

[[maybe_unused]] const bool kFindingsRegistered = [] {
  constexpr std::string_view kTagsLine = "-- @tags ";
  for (const auto& file : fs::directory_iterator(kFindingFolder)) {
    if (file.path().extension() != ".sql") continue;
    const auto name = std::string(kFindingPrefix) + file.path().stem().string();
    std::string tags = "[mysql][mariadb]";
    for (const auto& line : split(read_file(file), '\n')) {
      if (line.starts_with(kTagsLine)) tags = line.substr(kTagsLine.size());
    }
    REGISTER_TEST_CASE(replay_finding, name, tags);
  }
  return true;
}();

}  // namespace
}  // namespace tailrace::test
