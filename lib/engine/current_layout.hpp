#pragma once

#include <future>
#include <list>

#include "lib/base/wait.hpp"
#include "lib/engine/routing/layout.hpp"

namespace tailrace {

// The layout in force, and the changes that wait to be made to it. Thread-safe.
//
// The feed and the readers each work with a copy, so a change is made only while all are stopped.
class CurrentLayout {
 public:
  using Change = std::function<void(Layout&, const std::stop_token&)>;

  // `wakeup` tells the thread that calls apply_changes() about a new change.
  CurrentLayout(Layout first, Wakeup& wakeup) : wakeup_{wakeup}, layout_{std::move(first)} {}

  Layout get() const {
    const std::scoped_lock lock{mutex_};
    return layout_;
  }

  // Keeps a config for as long as a layout may point into it.
  const Config& keep(Config config) {
    const std::scoped_lock lock{mutex_};
    return configs_.emplace_back(std::move(config));
  }

  // `change` runs once the feed and the readers are stopped, and all that they wrote is delivered.
  std::future<void> request(Change change) {
    const std::scoped_lock lock{mutex_};
    wakeup_.notify();
    return changes_.emplace_back(std::move(change)).get_future();
  }

  bool has_changes() const {
    const std::scoped_lock lock{mutex_};
    return !changes_.empty();
  }

  void apply_changes(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    auto changes = std::exchange(changes_, {});
    Layout layout = layout_;
    lock.unlock();
    for (auto& change : changes) change(layout, stop);
    lock.lock();
    layout_ = std::move(layout);
  }

 private:
  Wakeup& wakeup_;
  mutable std::mutex mutex_;
  Layout layout_;
  std::list<Config> configs_;
  std::list<std::packaged_task<void(Layout&, const std::stop_token&)>> changes_;
};

}  // namespace tailrace
