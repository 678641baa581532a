#include "lib/engine/delivery/output.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostIdsInWindow = 100'000;

}  // namespace

Output::Window::Window(Output& output, const Target& target) : output_{output}, target_{target} {
  const std::scoped_lock lock{output_.mutex_};
  output_.windows_.push_back(this);
}

Output::Window::~Window() {
  const std::scoped_lock lock{output_.mutex_};
  output_.windows_.remove(this);
}

void Output::Window::narrow(IdSet ids) {
  const std::scoped_lock lock{output_.mutex_};
  only_ = std::move(ids);
}

bool Output::Window::saw(std::string_view id) const {
  const std::scoped_lock lock{output_.mutex_};
  return written_.contains(std::string{id});
}

bool Output::Window::overflowed() const {
  const std::scoped_lock lock{output_.mutex_};
  return overflowed_;
}

void Output::submit(const Actions& actions) {
  const std::scoped_lock lock{mutex_};
  note_and_submit(actions, nullptr);
}

bool Output::submit(const Actions& actions, const Window& window) {
  const std::scoped_lock lock{mutex_};
  if (window.overflowed_) return false;
  Actions kept;
  for (size_t at = 0; at < actions.size() && !window.written_.empty(); ++at) {
    if (!window.written_.contains(std::string{actions[at].address.id})) kept.append(actions[at]);
  }
  note_and_submit(window.written_.empty() ? actions : kept, &window);
  return true;
}

void Output::note_and_submit(const Actions& actions, const Window* writers_own) {
  if (actions.empty()) return;
  for (Window* window : windows_) {
    if (window == writers_own) continue;
    for (size_t at = 0; at < actions.size() && !window->overflowed_; ++at) {
      const Address address = actions[at].address;
      if (address.target != &window->target_) continue;
      std::string id{address.id};
      if (!window->only_ || window->only_->contains(id)) window->written_.insert(std::move(id));
      window->overflowed_ = !window->only_ && window->written_.size() > kMostIdsInWindow;
    }
  }
  Actions rest;
  sink_.submit(backlogs_.divert(actions, writers_own != nullptr, rest));
}

}  // namespace tailrace
