#pragma once

#include <map>
#include <string>

#include "test/harness/json.hpp"

namespace tailrace::test {

struct HttpRequest {
  std::string method = "GET";
  std::string target;  // Path and query.
  std::string body;
  std::map<std::string, std::string> headers;  // By lower-case name.
};

struct HttpReply {
  int status = 0;  // Zero where none came.
  std::string body;

  Json json() const { return Json::parse(body); }
};

// Each thread keeps its connections open between calls.
HttpReply send_http(const std::string& base_url, const HttpRequest& request);

}  // namespace tailrace::test
