#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "test/harness/files.hpp"
#include "test/harness/verdict.hpp"

namespace tailrace::test {

using Arguments = std::vector<std::string>;

// Debian's own Python, which is the one that has the modules of scripts/packages.txt.
constexpr auto kPython = "/usr/bin/python3";

Arguments operator+(Arguments first, const Arguments& second);

// How a program ended, and what it printed.
struct [[nodiscard]] Outcome {
  std::string command;
  int status = 0;  // 128 and the number of the signal, for one that was killed.
  std::string out;
  std::string err;

  Verdict exited(int expected) const;
  Verdict ok() const { return exited(0); }
  // Whether either stream holds this text.
  Verdict mentions(std::string_view text) const;
  // Exit status 2, with a message that names the culprit.
  Verdict refused(std::string_view culprit) const;
};

struct Launch {
  std::string input;
  fs::path output;   // Where standard output goes, if it should not be kept in the outcome.
  fs::path folder;   // The working directory.
  Arguments prefix;  // A program to run the command under, such as `env` or `time`.
};

// A child process, killed if it outlives this object.
class Process {
 public:
  explicit Process(const Arguments& command, const Launch& launch = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  // Standard error so far.
  std::string log() const { return read_file(streams_ / "err"); }
  // Waits for this text in the log.
  Verdict logs(std::string_view text) const;

  // Kills the process when the time is up.
  Outcome wait(std::chrono::seconds patience = 2 * kPatience);
  Outcome stop(int number = SIGTERM);
  // SIGKILL; fails where the process had already ended by itself.
  Verdict kill() { return stop(SIGKILL).exited(128 + SIGKILL); }

 private:
  bool reap(int options);

  TempFolder streams_;
  std::string command_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

Outcome run(const Arguments& command, const Launch& launch = {});

// The standard output of a command that has to succeed.
std::string output_of(const Arguments& command, const Launch& launch = {});

}  // namespace tailrace::test
