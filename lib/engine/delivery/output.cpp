#include "lib/engine/delivery/output.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostIdsInWindow = 100'000;
constexpr size_t kIdsInCrowdedWindow = kMostIdsInWindow / 4;

}  // namespace

Output::Window::Window(Output& output, const Target& target, Purpose purpose, bool is_of_feed)
    : output_{output}, target_{target}, purpose_{purpose}, is_of_feed_{is_of_feed} {
  const std::scoped_lock lock{output_.mutex_};
  number_ = ++output_.windows_opened_;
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

void Output::Window::watch_only() {
  const std::scoped_lock lock{output_.mutex_};
  may_write_ = false;
}

// `writer` is null for a write that comes from no read. Returns whether the window has recorded it.
bool Output::Window::note(const Address& address, const Window* writer) {
  std::string id{address.id};
  if (only_ && !only_->contains(id)) return false;
  const bool wins = writer == nullptr || writer->is_of_feed_ || is_of_feed_ || writer->number_ > number_;
  Write write{std::string{address.member}, writer != nullptr, wins};
  const auto [first, last] = written_.equal_range(id);
  if (std::none_of(first, last, [&](const auto& entry) { return entry.second == write; }))
    written_.emplace(std::move(id), std::move(write));
  overflowed_ = !only_ && written_.size() > kMostIdsInWindow;
  return true;
}

bool Output::Window::has_written(const DocumentRef& ref, bool only_winners) const {
  const auto [first, last] = written_.equal_range(ref.id);
  return std::any_of(first, last, [&](const auto& entry) {
    const auto& [member, covers_others, wins] = entry.second;
    return (wins || !only_winners) && (covers_others ? covers(member, ref.member) : member == ref.member);
  });
}

bool Output::Window::saw(const DocumentRef& ref) const {
  const std::scoped_lock lock{output_.mutex_};
  return has_written(ref, true);
}

bool Output::Window::saw_any_write(const DocumentRef& ref) const {
  const std::scoped_lock lock{output_.mutex_};
  return has_written(ref, false);
}

bool Output::Window::overflowed() const {
  const std::scoped_lock lock{output_.mutex_};
  return overflowed_;
}

bool Output::Drain::done(Output& output, const std::string& target) {
  if (!ticket_) {
    const std::scoped_lock lock{output.mutex_};
    if (!last_window_) last_window_ = output.windows_opened_;
    const auto is_awaited = [&](const Window* window) {
      return window->number_ <= *last_window_ && window->may_write_ && window->target_.name == target;
    };
    if (std::ranges::any_of(output.windows_, is_awaited)) return false;
    ticket_ = output.sink_.submitted();
  }
  return output.sink_.delivered() >= *ticket_;
}

// It runs outside the lock, because creating an index takes time.
void Output::provide_members(const Actions& actions, bool from_reader, const std::stop_token& stop) {
  for (const auto& [family, member] : members_.needed_by(actions)) {
    if (!backlogs_.diverts(family->name, from_reader) &&
        (family->is_generation || !backlogs_.diverts(member, from_reader)))
      provide_(*family, member, stop);
  }
}

bool Output::is_crowded(const Target& target) {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(windows_, [&](const Window* window) {
    return &window->target_ == &target && !window->only_ && !window->overflowed_ &&
           window->written_.size() > kIdsInCrowdedWindow;
  });
}

Ticket Output::submitted() {
  const std::scoped_lock lock{mutex_};
  return sink_.submitted();
}

void Output::submit(const Actions& actions, Purpose purpose, const std::stop_token& stop) {
  provide_members(actions, false, stop);
  const std::scoped_lock lock{mutex_};
  note_and_submit(actions, purpose, nullptr);
}

bool Output::submit(const Actions& actions, const Window& window, const std::stop_token& stop) {
  provide_members(actions, true, stop);
  const std::scoped_lock lock{mutex_};
  if (window.overflowed_) return false;
  Actions kept;
  for (size_t at = 0; at < actions.size() && !window.written_.empty(); ++at) {
    if (!window.has_written(actions[at].address.ref(), true)) kept.append(actions[at]);
  }
  note_and_submit(window.written_.empty() ? actions : kept, window.purpose_, &window);
  return true;
}

void Output::note_and_submit(const Actions& actions, Purpose purpose, const Window* writers_own) {
  if (actions.empty()) return;
  const bool from_reader = writers_own != nullptr;
  for (Window* window : windows_) {
    if (window == writers_own) continue;
    for (size_t at = 0; at < actions.size() && !window->overflowed_; ++at) {
      const Address address = actions[at].address;
      if (address.target == &window->target_ && window->note(address, writers_own) && is_repair(window->purpose_))
        purpose = is_urgent(purpose) ? Purpose::repairing_change : Purpose::repair;
    }
  }
  Actions rest;
  const Actions& going = backlogs_.divert(actions, from_reader, rest);
  if (!going.has_members()) return sink_.submit(going, purpose);
  const auto [placed, unready] = members_.place(going);
  backlogs_.keep(unready);
  rest.clear();
  sink_.submit(backlogs_.divert(placed, from_reader, rest), purpose);
}

}  // namespace tailrace
