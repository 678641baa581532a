// HTTP to the sink, on libcurl.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "lib/sink/elastic/cluster.hpp"

namespace tailrace::http {

struct Request {
  const char* method = "GET";
  std::string path;       // With its query, and escaped.
  std::string_view body;  // It must stay valid until the response arrives.
  const char* content_type = "application/json";
  size_t largest_response_bytes = size_t{1} << 30;
};

struct Response {
  enum class Failure { none, network, silence, certificate, credentials, other_cluster, too_large };

  long status = 0;
  std::string body;  // After a failure, the error and the node's address.
  Failure failure = Failure::none;
  std::optional<SetupError> mistake;  // Set if waiting will not cure the failure.
};

// A few connections that work side by side. One thread drives it; any may call wake().
class Pool {
 public:
  Pool(Cluster& cluster, size_t connections);
  ~Pool();

  // A connection keeps to one node, and moves to the next when that fails. Connection n begins with node n.
  void start(size_t connection, const Request& request);
  // Returns the requests that have ended, waiting at most `longest` for one, or for wake().
  std::vector<std::pair<size_t, Response>> wait(Clock::duration longest);
  void cancel(size_t connection);
  void wake();

 private:
  class Connection;

  bool send_waiting(std::vector<std::pair<size_t, Response>>& ended);

  void* multi_;
  std::vector<std::unique_ptr<Connection>> connections_;
};

}  // namespace tailrace::http
