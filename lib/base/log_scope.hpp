#pragma once

#include <string>
#include <utility>

namespace tailrace::log {

// What applies to the lines of one thread. A ThreadGroup passes it on to its threads.
struct Context {
  std::string sink;       // If set, each line names it.
  bool is_muted = false;  // For work that is only tried out.
};

Context& context();

// Sets this thread's context for as long as it lives.
class Scope {
 public:
  explicit Scope(Context fresh) : previous_{std::exchange(context(), std::move(fresh))} {}
  Scope(const Scope&) = delete;
  ~Scope() { context() = std::move(previous_); }

 private:
  Context previous_;
};

}  // namespace tailrace::log
