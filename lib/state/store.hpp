#pragma once

#include <filesystem>
#include <memory>

#include "lib/base/health.hpp"
#include "lib/base/json_client.hpp"
#include "lib/config/config.hpp"
#include "lib/state/checkpoint.hpp"

namespace tailrace {

// Another process has taken the state from us.
class LostState : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Keeps the checkpoint, for one owning process at a time. Methods throw Outage if trying again may help.
class Store {
 public:
  virtual ~Store() = default;

  // Reads the stored checkpoint. It does not need ownership.
  virtual std::optional<Checkpoint> load(const std::stop_token& stop) = 0;
  // The path of the owner's control socket, if there is an owner.
  virtual std::filesystem::path socket(const std::stop_token& stop) = 0;

  // Makes this process the owner. If another process owns the state, it throws SetupError. With `stand_by`, a store
  // that supports standbys waits instead.
  virtual void acquire(bool stand_by, Health& health, const std::stop_token& stop) = 0;
  // Once this returns, the checkpoint is durable and the state was ours when it was written.
  virtual void save(const Checkpoint& checkpoint, const std::stop_token& stop) = 0;
  // Gives a store in a cluster another client for that cluster, and keeps the ownership.
  virtual void use_client(std::unique_ptr<JsonClient> /*client*/) {}
  // Whether this process is certainly the owner at this moment. Thread-safe.
  virtual bool held() const { return true; }
  // Who held the lease when it was last read, if another process did. Thread-safe.
  virtual std::string other_owner() const { return {}; }
};

std::unique_ptr<Store> open_folder_store(const std::filesystem::path& folder);
// `client` reaches the cluster that holds the index.
std::unique_ptr<Store> open_index_store(const Config& config, std::unique_ptr<JsonClient> client);
// A store that forgets whatever is saved, for runs that must not change the state.
std::unique_ptr<Store> open_discarding_store();

}  // namespace tailrace
