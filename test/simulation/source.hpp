// A model of the source: one small table and its log.
#pragma once

#include <array>

#include "lib/source/database.hpp"
#include "test/simulation/dice.hpp"

namespace tailrace::simulation {

// Few, so that changes collide.
inline constexpr size_t kIds = 5;
inline constexpr size_t kShelves = 3;
inline constexpr size_t kColumns = 5;

// CREATE TABLE items (id, shelf, live, revision, note). The rule takes the live rows, and may route by shelf.
const std::shared_ptr<const Table>& items_table();

struct Item {
  enum class Flaw { none, refused, too_large, not_json };

  size_t id = 0;
  size_t shelf = 0;
  bool live = true;
  Flaw flaw = Flaw::none;
  std::array<std::string, kColumns> values;
  std::string document;  // Written here, and not by the product.

  std::array<Cell, kColumns> cells() const;
};
using MaybeItem = std::shared_ptr<const Item>;
using Items = std::array<MaybeItem, kIds>;

struct Change {
  MaybeItem before;
  MaybeItem after;
};

struct Transaction {
  enum class Logged {
    whole,
    thin,       // Row images have the id, the shelf and what changed.
    undecided,  // As the rows of an XA transaction are: the reader has to look.
  };

  Logged logged = Logged::whole;
  std::vector<Change> changes;
  Items outcome;
};

class Source {
 public:
  explicit Source(Dice& dice);

  void commit();
  // A commit is in the log before queries see it.
  void reveal() { visible_ = log_.back().outcome; }

  // A position is a number of transactions.
  size_t end() const { return log_.size(); }
  const Transaction& after(size_t position) const { return log_[position]; }
  const MaybeItem& row(size_t id) const { return log_.back().outcome[id]; }
  bool changed_since(size_t id, size_t position) const { return changed_until_[id] > position; }
  const Items& visible() const { return visible_; }

 private:
  MaybeItem make_item(size_t id, const MaybeItem& before);

  Dice& dice_;
  const size_t flaw_percent_ = dice_.one_of({0, 0, 10, 30});
  const size_t partial_percent_ = dice_.one_of({0, 20, 60});
  size_t revision_ = 0;
  std::vector<Transaction> log_;
  std::array<size_t, kIds> changed_until_{};
  Items visible_;
};

// Answers the table reader's queries. `meanwhile` lets the rest of the world move on, and may throw an Outage.
std::unique_ptr<Database> open_session(Source& source, bool has_barrier, std::function<void()> meanwhile);

}  // namespace tailrace::simulation
