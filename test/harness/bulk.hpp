// Taking bulk bodies apart, and making up a sink's refusals.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "test/harness/documents.hpp"
#include "test/harness/proxies.hpp"

namespace tailrace::test {

struct BulkAction {
  std::string verb;
  Json meta;
  std::string source;  // Empty for a delete.
  std::string lines;   // All of it, as it was written.
};

std::vector<BulkAction> parse_bulk(std::string_view body);

// What an empty index would hold after these index and delete actions.
Documents apply_bulk(std::string_view body);

HttpReply refusal(int status, const std::string& type);

// Answers the chosen items with this error, and forwards the others.
HttpReply refuse_items(const HttpProxy& proxy, const HttpRequest& request, int status, const std::string& type,
                       const std::function<bool(const BulkAction&)>& chosen);

}  // namespace tailrace::test
