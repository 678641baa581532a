#include "lib/base/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <system_error>

namespace tailrace {

File::File(const std::filesystem::path& path, int flags, unsigned mode)
    : path_{path}, descriptor_{::open(path.c_str(), flags | O_CLOEXEC, mode)} {
  if (descriptor_ < 0) fail("open");
}

File File::standard_output() {
  File file;
  file.path_ = "standard output";
  file.descriptor_ = ::dup(STDOUT_FILENO);
  return file;
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<size_t>(written));
    } else if (errno != EINTR) {
      fail("write");
    }
  }
}

void File::sync() {
  // Pipes and terminals have nothing to sync, and say so with EINVAL.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) fail("sync");
}

bool File::try_lock() {
  if (::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) fail("lock");
  return false;
}

void File::fail(const char* verb) const {
  const int code = errno;
  throw std::system_error{code, std::generic_category(), std::string{"cannot "} + verb + " " + path_.string()};
}

void replace_file(const std::filesystem::path& path, std::string_view content) {
  const auto draft = std::filesystem::path{path} += ".new";
  File file{draft, O_WRONLY | O_CREAT | O_TRUNC};
  file.write(content);
  file.sync();
  std::filesystem::rename(draft, path);
  File{std::filesystem::absolute(path).parent_path(), O_RDONLY | O_DIRECTORY}.sync();
}

}  // namespace tailrace
