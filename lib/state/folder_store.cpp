#include <fcntl.h>
#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "lib/base/file.hpp"
#include "lib/state/store.hpp"

namespace tailrace {
namespace {

class FolderStore final : public Store {
 public:
  explicit FolderStore(std::filesystem::path folder) : folder_{std::move(folder)}, file_{folder_ / "checkpoint.json"} {}

  std::optional<Checkpoint> load(const std::stop_token&) override {
    std::error_code error;
    if (!exists(file_, error) && !error) return std::nullopt;
    std::ifstream in{file_, std::ios::binary};
    if (!in) {
      throw SetupError{fmt::format("cannot read {}: {}", file_.string(), std::generic_category().message(errno)),
                       "run tailrace as the user who owns the state folder"};
    }
    std::ostringstream text;
    text << in.rdbuf();
    return parse_checkpoint(text.view(), file_.string());
  }

  std::filesystem::path socket(const std::stop_token&) override { return folder_ / "control.sock"; }

  void acquire(bool /*stand_by*/, Health&, const std::stop_token&) override {
    try {
      create_directories(folder_);
      lock_.emplace(folder_ / "lock", O_RDWR | O_CREAT);
    } catch (const std::system_error& error) {
      throw SetupError{fmt::format("cannot use the state folder {}: {}", folder_.string(), error.code().message()),
                       "set state.path to a folder that tailrace may write"};
    }
    if (!lock_->try_lock()) {
      throw SetupError{fmt::format("another tailrace process owns the state in {}", folder_.string()),
                       "stop it or wait for it to end, or give this config a state.path of its own"};
    }
  }

  void save(const Checkpoint& checkpoint, const std::stop_token&) override try {
    replace_file(file_, serialize(checkpoint));
  } catch (const std::system_error& error) {
    throw Outage{error.what()};
  }

 private:
  std::filesystem::path folder_;
  std::filesystem::path file_;
  std::optional<File> lock_;
};

}  // namespace

std::unique_ptr<Store> open_folder_store(const std::filesystem::path& folder) {
  return std::make_unique<FolderStore>(folder);
}

}  // namespace tailrace
