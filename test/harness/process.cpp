#include "test/harness/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <system_error>

namespace tailrace::test {
namespace {

std::string_view tail(std::string_view text) { return text.substr(text.size() - std::min<size_t>(text.size(), 3000)); }

Verdict judge(const Outcome& outcome, bool holds, std::string_view wanted) {
  return {holds, fmt::format("wanted {}; `{}` exited {} and printed:\n{}{}", wanted, outcome.command, outcome.status,
                             tail(outcome.out), tail(outcome.err))};
}

}  // namespace

Arguments operator+(Arguments first, const Arguments& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Verdict Outcome::exited(int expected) const {
  return judge(*this, status == expected, fmt::format("exit status {}", expected));
}

Verdict Outcome::mentions(std::string_view text) const {
  return judge(*this, contains(out, text) || contains(err, text), fmt::format("a mention of '{}'", text));
}

Verdict Outcome::refused(std::string_view culprit) const { return status == 2 ? mentions(culprit) : exited(2); }

Process::Process(const Arguments& command, const Launch& launch) : command_(fmt::to_string(fmt::join(command, " "))) {
  write_file(streams_ / "in", launch.input);
  write_file(streams_ / "out", "");
  const auto output = launch.output.empty() ? streams_ / "out" : launch.output;
  constexpr int kCreate = O_WRONLY | O_CREAT | O_TRUNC;

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, (streams_ / "in").c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), kCreate, 0644);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams_ / "err").c_str(), kCreate, 0644);
  // A child that held on to a proxy's sockets would keep them open after a cut.
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!launch.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());

  auto words = launch.prefix + command;
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const int error = posix_spawnp(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + words[0]);
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
}

bool Process::reap(int options) {
  int raw = 0;
  if (!status_ && waitpid(pid_, &raw, options) == pid_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_.has_value();
}

bool Process::running() { return !reap(WNOHANG); }

void Process::signal(int number) {
  if (running()) ::kill(pid_, number);
}

Verdict Process::logs(std::string_view text) const {
  return eventually([&] {
    const auto said = log();
    return Verdict{contains(said, text), fmt::format("wanted '{}' in this log:\n{}", text, tail(said))};
  });
}

Outcome Process::wait(std::chrono::seconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (running()) {
    if (std::chrono::steady_clock::now() > deadline) signal(SIGKILL);
    std::this_thread::sleep_for(2ms);
  }
  return {command_, *status_, read_file(streams_ / "out"), log()};
}

Outcome Process::stop(int number) {
  signal(number);
  return wait();
}

Outcome run(const Arguments& command, const Launch& launch) { return Process(command, launch).wait(); }

std::string output_of(const Arguments& command, const Launch& launch) {
  auto outcome = Process(command, launch).wait(1h);
  if (const auto verdict = outcome.ok(); !verdict) throw std::runtime_error(verdict.detail);
  return std::move(outcome.out);
}

}  // namespace tailrace::test
