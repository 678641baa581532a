#pragma once

#include <string>

#include "test/harness/documents.hpp"
#include "test/harness/http.hpp"

namespace tailrace::test {

// An Elasticsearch or OpenSearch cluster.
class Search {
 public:
  // The one at TAILRACE_TEST_SINK, else the shared server.
  Search();

  // The URL to give to tailrace. If TAILRACE_TEST_RECORD names a folder, it leads through a proxy that records there.
  std::string url() const;

  // Throws unless the status is 2xx.
  Json call(const std::string& method, const std::string& target, const std::string& body = {}) const;
  HttpReply try_call(const std::string& method, const std::string& target, const std::string& body = {}) const;

  // These see every acknowledged write. A missing index is an empty one.
  Documents documents(const std::string& index, const std::string& query = kEverything) const;
  int64_t count(const std::string& index, const std::string& query = kEverything) const;

  // The concrete indices behind an alias or a pattern, in order of name.
  std::vector<std::string> indices(const std::string& pattern) const;
  void remove(const std::string& pattern) const;

 private:
  static constexpr auto kEverything = R"({"match_all":{}})";

  std::string url_;
};

}  // namespace tailrace::test
