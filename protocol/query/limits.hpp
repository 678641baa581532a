// The bounds of the work that one query may cause.
#pragma once

#include <cstddef>
#include <stdexcept>

namespace tailrace::query {

// SQL whose structure is not certain. The message becomes the obstacle of its reads.
class Unreadable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

constexpr size_t kMaxDepth = 100;  // Of queries and joins in each other, views included.
constexpr size_t kMaxHops = 12;
constexpr size_t kMaxPaths = 16;

// Counts one level of nesting while it lives.
class Level {
 public:
  explicit Level(size_t& depth) : depth_{depth} {
    if (depth_ == kMaxDepth) throw Unreadable{"the SQL is nested too deeply"};
    ++depth_;
  }
  Level(const Level&) = delete;
  Level& operator=(const Level&) = delete;
  ~Level() { --depth_; }

 private:
  size_t& depth_;
};

// A view or a CTE is read once for each use, so a short text can stand for a huge query.
class Budget {
 public:
  void spend_on_steps(size_t count) {
    if (count > left_) throw Unreadable{"the SQL is too large"};
    left_ -= count;
  }
  void spend_on_objects(size_t count) { spend_on_steps(count * 100); }

 private:
  size_t left_ = 10'000'000;
};

}  // namespace tailrace::query
