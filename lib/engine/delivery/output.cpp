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

void Output::Window::note(const Address& address, bool from_reader) {
  std::string id{address.id};
  if (only_ && !only_->contains(id)) return;
  Write write{std::string{address.member}, from_reader};
  const auto [first, last] = written_.equal_range(id);
  if (std::none_of(first, last, [&](const auto& entry) { return entry.second == write; }))
    written_.emplace(std::move(id), std::move(write));
  overflowed_ = !only_ && written_.size() > kMostIdsInWindow;
}

bool Output::Window::has_written(const DocumentRef& ref) const {
  const auto [first, last] = written_.equal_range(ref.id);
  return std::any_of(first, last, [&](const auto& entry) {
    const auto& [member, covers_others] = entry.second;
    return covers_others ? covers(member, ref.member) : member == ref.member;
  });
}

bool Output::Window::saw(const DocumentRef& ref) const {
  const std::scoped_lock lock{output_.mutex_};
  return has_written(ref);
}

bool Output::Window::overflowed() const {
  const std::scoped_lock lock{output_.mutex_};
  return overflowed_;
}

// It runs outside the lock, because creating an index takes time.
void Output::provide_members(const Actions& actions, bool from_reader, const std::stop_token& stop) {
  for (const auto& [family, member] : members_.needed_by(actions)) {
    if (!backlogs_.diverts(family->name, from_reader) &&
        (family->is_generation || !backlogs_.diverts(member, from_reader)))
      provide_(*family, member, stop);
  }
}

Ticket Output::submitted() {
  const std::scoped_lock lock{mutex_};
  return sink_.submitted();
}

void Output::submit(const Actions& actions, const std::stop_token& stop) {
  provide_members(actions, false, stop);
  const std::scoped_lock lock{mutex_};
  note_and_submit(actions, nullptr);
}

bool Output::submit(const Actions& actions, const Window& window, const std::stop_token& stop) {
  provide_members(actions, true, stop);
  const std::scoped_lock lock{mutex_};
  if (window.overflowed_) return false;
  Actions kept;
  for (size_t at = 0; at < actions.size() && !window.written_.empty(); ++at) {
    if (!window.has_written(actions[at].address.ref())) kept.append(actions[at]);
  }
  note_and_submit(window.written_.empty() ? actions : kept, &window);
  return true;
}

void Output::note_and_submit(const Actions& actions, const Window* writers_own) {
  if (actions.empty()) return;
  const bool from_reader = writers_own != nullptr;
  for (Window* window : windows_) {
    if (window == writers_own) continue;
    for (size_t at = 0; at < actions.size() && !window->overflowed_; ++at) {
      const Address address = actions[at].address;
      if (address.target == &window->target_) window->note(address, from_reader);
    }
  }
  Actions rest;
  const Actions& going = backlogs_.divert(actions, from_reader, rest);
  if (!going.has_members()) return sink_.submit(going);
  const auto [placed, unready] = members_.place(going);
  backlogs_.keep(unready);
  rest.clear();
  sink_.submit(backlogs_.divert(placed, from_reader, rest));
}

}  // namespace tailrace
