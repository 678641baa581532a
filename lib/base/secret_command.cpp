#include "lib/base/secret_command.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "lib/base/wait.hpp"

namespace tailrace {
namespace {

constexpr auto kLongestCommand = 20s;
constexpr size_t kLargestSecretBytes = 64 << 10;

// A running command, whose output comes through a pipe. If it has not ended, it is killed together with its children.
class ChildProcess {
 public:
  explicit ChildProcess(const SecretCommand& command) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw Outage{fmt::format("{} cannot be run: {}", command.subject, std::strerror(errno))};
    output_ = ends[0];
    fcntl(output_, F_SETFL, O_NONBLOCK);
    const int error = spawn(command, ends[1]);
    close(ends[1]);
    if (error == 0) return;
    close(output_);
    const auto cause = fmt::format("{} cannot be run: {}", command.subject, std::strerror(error));
    if (error == EAGAIN || error == ENOMEM) throw Outage{cause};
    throw SetupError{cause, R"(give an executable program and its arguments as a list, as in ["cat", "token"])"};
  }
  ChildProcess(const ChildProcess&) = delete;

  ~ChildProcess() {
    close(output_);
    if (status_) return;
    kill(-id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }

  // The status as waitpid() gives it, once the process has ended.
  std::optional<int> status() {
    if (int status = 0; !status_ && waitpid(id_, &status, WNOHANG) != 0) status_ = status;
    return status_;
  }

  // Appends the output that has arrived, and waits a moment if there is none.
  void read_into(std::string& text) const {
    pollfd ready{output_, POLLIN, 0};
    poll(&ready, 1, 10);
    std::array<char, 4096> bytes{};
    ssize_t size = 0;
    while (text.size() <= kLargestSecretBytes && (size = read(output_, bytes.data(), bytes.size())) > 0)
      text.append(bytes.data(), size);
    // A closed pipe is always ready.
    if (size == 0 && !status_) std::this_thread::sleep_for(1ms);
  }

 private:
  int spawn(const SecretCommand& command, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    // A child that kept the state's lock or a socket would hold it after our end.
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (!command.folder.empty()) posix_spawn_file_actions_addchdir_np(&files, command.folder.c_str());

    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    std::vector<std::string> words = command.arguments;
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    const int error = posix_spawnp(&id_, words.front().c_str(), &files, &attributes, pointers.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
  }

  int output_ = -1;
  pid_t id_ = 0;
  std::optional<int> status_;
};

}  // namespace

std::string SecretCommand::run(const std::stop_token& stop) const {
  const auto failure = [&](const std::string& how) {
    return Outage{fmt::format("{} {}; to see why, run it by hand as the same user", subject, how)};
  };
  const auto deadline = Clock::now() + kLongestCommand;
  ChildProcess child{*this};
  std::string text;
  std::optional<int> status;
  // The pipe's end is no sign of the program's end, because an agent that it has started may keep the pipe open.
  while (!status) {
    throw_if_stopped(stop);
    if (Clock::now() > deadline) throw failure(fmt::format("did not end within {} s", kLongestCommand.count()));
    status = child.status();
    child.read_into(text);
    if (text.size() > kLargestSecretBytes) throw failure("printed more than 64 KiB");
  }
  if (WIFSIGNALED(*status)) throw failure(fmt::format("was ended by signal {}", WTERMSIG(*status)));
  if (*status != 0) throw failure(fmt::format("exited with status {}", WEXITSTATUS(*status)));
  text.erase(text.find_last_not_of("\r\n") + 1);
  if (text.empty()) throw failure("printed nothing");
  if (text.find('\0') != text.npos) throw failure("printed a NUL byte");
  return text;
}

}  // namespace tailrace
