// A model of the source: two small tables and their log.
#pragma once

#include <array>

#include "lib/base/health.hpp"
#include "lib/source/database.hpp"
#include "lib/source/feed.hpp"
#include "test/simulation/model/network.hpp"

namespace tailrace::simulation {

// The tables are items (id, shelf, live, revision, note) and shelves (id, label).
inline constexpr size_t kItems = 0;
inline constexpr size_t kShelves = 1;
// Each table has this many ids. They are few, so that changes collide.
inline constexpr std::array<size_t, 2> kIds{5, 3};
inline constexpr size_t kShelfColumn = 1;
inline constexpr size_t kLiveColumn = 2;
inline constexpr size_t kNoteColumn = 4;
// Any other note makes a dead letter.
inline const std::string kSoundNote = "0";

const std::shared_ptr<const Table>& definition_of(size_t table);

using Values = std::vector<std::string>;              // Empty where there is no row.
using Snapshot = std::array<std::vector<Values>, 2>;  // By table and id.

struct Change {
  size_t table;
  Values before;
  Values after;
};

struct LogEntry {
  enum class Kind {
    whole,
    thin,       // Row images have only the first two columns, and what changed.
    unordered,  // The rows only say what to read.
    rolled_back,
    xa_prepare,
    xa_commit,
    xa_rollback,
    truncate,  // Of the items.
    flood,     // It names more shelves than a backlog can hold, and changes none.
  };

  Kind kind = Kind::whole;
  std::vector<Change> changes;
};

// Thread-safe.
class Source {
 public:
  // Why some queries fail while the server is there.
  struct Obstacle {
    bool refuses_joins = false;
    std::optional<size_t> locked_shelf;
  };

  explicit Source(Dice& dice, size_t flaw_percent = 0);

  // Logs a random transaction.
  void commit();
  // Prepares an XA transaction, or ends the one that is prepared.
  void advance_xa();
  void truncate();
  void flood();
  // A commit is in the log before queries see it.
  void reveal();
  void set_obstacle(Obstacle obstacle);

  // A position is a number of entries.
  size_t end() const;
  // Waits for a moment if the log ends there.
  std::optional<LogEntry> entry_after(size_t position, const std::stop_token& stop) const;
  bool changed_since(size_t table, size_t id, size_t position) const;
  std::shared_ptr<const Snapshot> committed() const;
  std::shared_ptr<const Snapshot> visible() const;
  Obstacle obstacle() const;

 private:
  Values make_row(size_t table, size_t id, const Values& before);
  std::vector<Change> make_changes(bool only_items);
  void append(LogEntry entry, const std::vector<Change>& taking_effect);

  Dice& dice_;
  const size_t flaw_percent_;
  const size_t partial_percent_ = dice_.one_of({0, 20, 60});
  mutable std::mutex mutex_;
  mutable std::condition_variable_any logged_;
  size_t revision_ = 0;
  std::vector<LogEntry> log_;
  std::vector<Change> prepared_;
  std::map<std::pair<size_t, size_t>, size_t> changed_until_;  // By table and id.
  std::shared_ptr<const Snapshot> committed_;
  std::shared_ptr<const Snapshot> visible_;
  Obstacle obstacle_;
};

// The engine's port to the tables.
Connector connector_to(Source& source, Network& network);

}  // namespace tailrace::simulation
