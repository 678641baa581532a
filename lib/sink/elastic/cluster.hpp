#pragma once

#include <atomic>

#include "lib/sink/elastic/keychain.hpp"

namespace tailrace {

// What all connections to one cluster share. Thread-safe.
class Cluster {
 public:
  explicit Cluster(const SinkConfig& sink) : config{sink}, keychain{sink}, nodes_(sink.nodes.size()) {}

  // Of several nodes, each has to say which cluster it is in before it gets a request, and again after it has failed.
  bool is_admitted(size_t node);
  // Returns an error if the node is in another cluster than the rest. The UUID is empty if the node does not tell.
  std::optional<SetupError> admit(size_t node, const std::string& uuid);
  void doubt(size_t node);

  // A collection of Amazon OpenSearch Serverless has no scroll, and refreshes only by its own clock.
  bool is_collection() const { return config.aws_service == "aoss"; }

  const SinkConfig& config;
  Keychain keychain;
  std::atomic<bool> has_asked_all_nodes = false;
  // It begins as the present, because an earlier process may have written a moment ago.
  std::atomic<Clock::time_point> last_write = Clock::now();

 private:
  struct Node {
    std::string uuid;  // The last one that it has told.
    bool is_admitted = false;
  };

  std::mutex mutex_;
  std::vector<Node> nodes_;
  std::string uuid_;
};

}  // namespace tailrace
