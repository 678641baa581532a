#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "test/harness/process.hpp"

namespace tailrace::test {

// A server that scripts/servers.sh runs.
class Server {
 public:
  // The one that all tests share. It must be up, and no test may stop or reconfigure it.
  explicit Server(std::string kind);
  // One of the test's own, with these flags. It goes, with its data, when this object does.
  Server(std::string kind, Arguments flags);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  virtual ~Server();

  const std::string& kind() const { return kind_; }
  uint16_t port() const { return port_; }
  std::string program(const std::string& name) const { return prefix_ / "bin" / name; }

  // For a server of the test's own. It comes back with the same port and data.
  void crash();
  void start();

 protected:
  const fs::path& folder() const { return folder_; }

 private:
  void locate();

  std::string kind_;
  Arguments flags_;
  std::optional<TempFolder> own_;
  fs::path folder_;
  fs::path prefix_;
  uint16_t port_ = 0;
};

// The kind of source that ctest chose for this run of a test, from its tags.
std::string source_under_test();

}  // namespace tailrace::test
