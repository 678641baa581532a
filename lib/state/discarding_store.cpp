#include "lib/state/store.hpp"

namespace tailrace {
namespace {

class DiscardingStore final : public Store {
 public:
  std::optional<Checkpoint> load(const std::stop_token&) override { return std::nullopt; }
  std::filesystem::path socket(const std::stop_token&) override { return {}; }
  void acquire(bool /*stand_by*/, Health&, const std::stop_token&) override {}
  void save(const Checkpoint&, const std::stop_token&) override {}
};

}  // namespace

std::unique_ptr<Store> open_discarding_store() { return std::make_unique<DiscardingStore>(); }

}  // namespace tailrace
