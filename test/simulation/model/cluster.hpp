// A model of the search cluster: indices behind aliases, with external versions, tombstones and shards.
#pragma once

#include <map>

#include "lib/sink/sink.hpp"
#include "lib/state/checkpoint.hpp"
#include "test/simulation/model/network.hpp"

namespace tailrace::simulation {

// Thread-safe. A name is that of an alias or of an index.
class Cluster {
 public:
  // There are fewer shards than shelves, so that some routings share a shard.
  static constexpr size_t kShards = 2;
  static size_t shard_of(const DocumentRef& ref);

  // The turn of a request's sender as the owner of the state, and the request's number. It serves only to check that
  // nothing late wins.
  using Age = std::pair<size_t, size_t>;

  struct BulkRequest {
    std::string body;
    Age age;
    size_t alias_changes = 0;  // As of when it was sent.
    bool wants_summary = false;
  };

  struct BulkAnswer {
    long status = 0;
    std::string body;
  };

  enum class Obstacle {
    none,
    blocked,  // The index takes no writes.
    closed,   // It cannot be read either.
    missing,  // It is deleted, and no other can be created in its place.
  };

  explicit Cluster(Environment& environment) : environment_{environment} {}

  // The requests of a sink. They throw Outage where there is an obstacle.

  BulkAnswer bulk(const BulkRequest& request);
  std::optional<IndexInfo> find(const std::string& name) const;
  IndexInfo create(const NewIndex& index);
  void extend_mapping(const std::string& name, const boost::json::object& change);
  std::string next_generation(const std::string& alias) const;
  void move_alias(const std::string& generation);
  void remove(const std::string& name);
  StoredDocument get(const std::string& name, const DocumentRef& ref) const;
  std::vector<DocumentRef> list(const std::string& name) const;
  size_t alias_changes() const;

  // What others do.

  void create_plain_index(const std::string& name);
  void put(const std::string& name, const DocumentRef& ref, std::string document);
  // Another program writes some document as it is, with a higher version.
  void raise_a_version();
  void set_obstacle(const std::string& name, Obstacle obstacle);
  // The requests of those who have owned the state so far will not outlive their sender's turn.
  void expire_requests();

  // These two see through any obstacle, and give an empty string for what is not there.
  std::string uuid_of(const std::string& name) const;
  std::string document(const std::string& name, const std::string& id, size_t shard) const;

 private:
  struct Slot {
    std::string document;
    std::string routing;
    uint64_t version = 0;  // It outlives the document.
    Age age;
  };

  struct Index {
    std::string uuid;
    boost::json::object mappings;
    std::map<std::pair<std::string, size_t>, Slot> slots;  // By id and shard.
  };

  const std::string& resolve(const std::string& name) const;
  Obstacle obstacle_of(const std::string& name) const;
  const Index* readable(const std::string& name) const;
  std::string apply(std::string_view head, std::string_view document, Age age);

  Environment& environment_;
  const bool names_versions_ = environment_.dice.chance(80);
  mutable std::recursive_mutex mutex_;
  std::map<std::string, Index> indices_;
  std::map<std::string, std::string> aliases_;
  std::map<std::string, Obstacle> obstacles_;
  size_t created_ = 0;
  size_t alias_changes_ = 0;
  size_t expired_turn_ = 0;
};

// The engine's ports to the cluster.
std::unique_ptr<Sink> open_sink(Cluster& cluster, Network& network, const Checkpoint& stored);
std::unique_ptr<IndexClient> open_index_client(Cluster& cluster, Network& network);

}  // namespace tailrace::simulation
