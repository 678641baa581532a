#include "test/harness/server.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace tailrace::test {
namespace {

constexpr auto kServersScript = TAILRACE_SOURCE_DIR "/scripts/servers.sh";

fs::path ask_script(const Arguments& arguments) {
  return split(output_of(Arguments{kServersScript} + arguments), '\n').at(0);
}

}  // namespace

Server::Server(std::string kind) : kind_(std::move(kind)), folder_(ask_script({"run-dir"}) / kind_) {
  if (!fs::exists(folder_ / "port")) {
    throw std::runtime_error(
        fmt::format("{0} is not up; run the test through ctest, or after ./dev servers up {0}", kind_));
  }
  locate();
}

Server::Server(std::string kind, Arguments flags)
    : kind_(std::move(kind)), flags_(std::move(flags)), own_(ask_script({"run-dir"})), folder_(own_->path()) {
  // With this mark, the end of the suite removes the server even if this test is killed.
  write_file(folder_ / "acquired", "");
  fs::permissions(folder_, fs::perms::others_exec, fs::perm_options::add);
  start();
  locate();
}

Server::~Server() {
  try {
    if (own_) output_of({kServersScript, "stop", folder_});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s was not stopped: %s\n", folder_.c_str(), error.what());
  }
}

void Server::locate() {
  prefix_ = ask_script({"prefix", kind_});
  port_ = static_cast<uint16_t>(std::stoi(read_file(folder_ / "port")));
}

void Server::crash() { output_of({kServersScript, "stop", own_.value().path()}); }

void Server::start() { output_of(Arguments{kServersScript, "start", kind_, own_.value().path()} + flags_); }

std::string source_under_test() { return environment("TAILRACE_TEST_SOURCE", "mysql-8.4"); }

}  // namespace tailrace::test
