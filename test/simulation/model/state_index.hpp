#pragma once

#include "lib/state/store.hpp"
#include "test/simulation/model/network.hpp"

namespace tailrace::simulation {

// A model of the index that holds the state: one document, whose writes are conditional on its revision. Thread-safe.
class StateIndex {
 public:
  explicit StateIndex(Environment& environment) : environment_{environment} {}

  // The product's own store, with its lease, over this index.
  std::unique_ptr<Store> open_store(const Config& config, Network& network);
  // Null until one is stored.
  std::shared_ptr<const Checkpoint> checkpoint() const;

  // It is called just before another process becomes the owner.
  std::function<void()> before_takeover = [] {};

 private:
  class Client;

  JsonClient::Answer get() const;
  JsonClient::Answer put(size_t expected_revision, const std::string& body);

  Environment& environment_;
  mutable std::recursive_mutex mutex_;
  size_t revision_ = 0;
  boost::json::value document_;
  std::shared_ptr<const Checkpoint> checkpoint_;
};

}  // namespace tailrace::simulation
