#pragma once

#include <fstream>
#include <mutex>
#include <unordered_set>

#include "test/harness/http.hpp"
#include "test/harness/verdict.hpp"

namespace tailrace::test {

// Writes down the requests that reach a sink, for test/checkers/api.py. Of those that differ only in their documents,
// ids and numbers it keeps the first. Thread-safe.
class Recorder {
 public:
  // It makes a file of its own in the folder.
  explicit Recorder(const fs::path& folder);

  void add(const HttpRequest& request, int status);

 private:
  void add_once(const HttpRequest& request, int status, const std::string& shape, std::string_view body);

  std::mutex mutex_;
  std::unordered_set<std::string> seen_;
  std::ofstream file_;
};

// Whether the requests in the folder follow Elastic's specification.
Verdict follow_the_api(const fs::path& folder, const std::vector<std::string>& options = {});

}  // namespace tailrace::test
