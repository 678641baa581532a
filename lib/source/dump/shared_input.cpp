#include "lib/source/dump/shared_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "lib/base/log.hpp"
#include "lib/base/wait.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kCopiedAtOnceBytes = 1 << 20;
constexpr int kLookForStopEveryMs = 200;

void copy_stream(int from, File& to, const std::stop_token& stop) {
  std::vector<char> block(kCopiedAtOnceBytes);
  for (pollfd input{.fd = from, .events = POLLIN};; throw_if_stopped(stop)) {
    if (::poll(&input, 1, kLookForStopEveryMs) <= 0) continue;
    const ssize_t size = ::read(from, block.data(), block.size());
    if (size == 0) return;
    if (size < 0) throw std::system_error{errno, std::generic_category(), "cannot read the dump"};
    to.write({block.data(), static_cast<size_t>(size)});
  }
}

}  // namespace

SharedInput::SharedInput(std::string path, const std::stop_token& stop) try : path_{std::move(path)} {
  if (std::error_code ignored; path_ != "-" && !std::filesystem::is_fifo(path_, ignored)) return;
  File& copy = copy_.emplace(std::filesystem::temp_directory_path(), O_TMPFILE | O_RDWR, 0600);
  copy_stream(path_ == "-" ? STDIN_FILENO : File{path_, O_RDONLY}.descriptor(), copy, stop);
  path_ = fmt::format("/proc/self/fd/{}", copy.descriptor());
  log::info("the dump is copied to a temporary file, which each sink reads as {}", path_);
} catch (const std::system_error& error) {
  throw SetupError{fmt::format("the dump cannot be kept for several sinks: {}", error.what()),
                   "set TMPDIR to a folder with room for it, or give a file"};
}

}  // namespace tailrace::dump
