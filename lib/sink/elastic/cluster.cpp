#include "lib/sink/elastic/cluster.hpp"

#include <fmt/core.h>

#include "lib/base/log.hpp"

namespace tailrace {

bool Cluster::is_admitted(size_t node) {
  const std::scoped_lock lock{mutex_};
  return nodes_.size() == 1 || nodes_[node].is_admitted;
}

// A cluster that was set up anew has a new UUID, which is accepted once no node is known to have the old one.
std::optional<SetupError> Cluster::admit(size_t node, const std::string& uuid) {
  const std::scoped_lock lock{mutex_};
  const bool has_moved = !uuid.empty() && !nodes_[node].uuid.empty() && nodes_[node].uuid != uuid;
  if (!uuid.empty()) nodes_[node].uuid = uuid;
  if (!uuid.empty() && uuid != uuid_) {
    for (Node& each : nodes_) each.is_admitted = false;
    const auto differs = [&](const Node& each) { return !each.uuid.empty() && each.uuid != uuid; };
    if (const auto other = std::ranges::find_if(nodes_, differs); other != nodes_.end()) {
      if (has_moved) {
        log::warning("{} is now in another cluster than {} was; if the cluster was set up anew, restart tailrace",
                     config.nodes[node], config.nodes[other - nodes_.begin()]);
      }
      return SetupError{fmt::format("{} and {} are nodes of different clusters, which would each get some documents",
                                    config.nodes[other - nodes_.begin()], config.nodes[node]),
                        "list the nodes of one cluster in sink.url"};
    }
    uuid_ = uuid;
  }
  nodes_[node].is_admitted = true;
  return std::nullopt;
}

void Cluster::doubt(size_t node) {
  const std::scoped_lock lock{mutex_};
  nodes_[node].is_admitted = false;
}

}  // namespace tailrace
