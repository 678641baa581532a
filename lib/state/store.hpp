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

// Keeps the checkpoint, for one owning process at a time. Methods throw Outage where trying again may help.
class Store {
 public:
  virtual ~Store() = default;

  // The checkpoint as it stands, for those who only look.
  virtual std::optional<Checkpoint> load(const std::stop_token& stop) = 0;
  // Where the owner, if there is one, takes requests.
  virtual std::filesystem::path socket(const std::stop_token& stop) = 0;

  // Makes this process the owner. If another is, it throws SetupError or, with `stand_by` and where the kind of
  // store allows it, waits for its turn.
  virtual void acquire(bool stand_by, Health& health, const std::stop_token& stop) = 0;
  // Once this returns, the checkpoint is durable and the state was ours when it was written.
  virtual void save(const Checkpoint& checkpoint, const std::stop_token& stop) = 0;
  // Whether we are sure to be the owner at this moment. Thread-safe.
  virtual bool held() const { return true; }
  // Who held the lease when it was last read, if another process did. Thread-safe.
  virtual std::string other_owner() const { return {}; }
};

std::unique_ptr<Store> open_folder_store(const std::filesystem::path& folder);
// `client` reaches the cluster that holds the index.
std::unique_ptr<Store> open_index_store(const Config& config, std::unique_ptr<JsonClient> client);
// For runs that must leave the state as it is: it forgets whatever is saved.
std::unique_ptr<Store> open_discarding_store();

}  // namespace tailrace
