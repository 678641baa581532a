#include "test/simulation/source.hpp"

#include <fmt/core.h>

#include "protocol/sql/create_table.hpp"

namespace tailrace::simulation {
namespace {

std::string note_with(Item::Flaw flaw) {
  using enum Item::Flaw;
  return flaw == none       ? "0"
         : flaw == refused  ? R"("poison")"
         : flaw == not_json ? "{"
                            : '"' + std::string(1500, 'x') + '"';
}

// Its dialect writes a constant as <3>, which makes a query easy to take apart.
class ModelSession final : public Database {
 public:
  ModelSession(Source& source, bool has_barrier, std::function<void()> meanwhile)
      : source_{source}, has_barrier_{has_barrier}, meanwhile_{std::move(meanwhile)} {}

  std::string identity() override { return "model"; }
  std::vector<TableName> list_tables() override { return {items_table()->name}; }
  std::optional<Table> describe(const TableName&) override { return *items_table(); }
  std::vector<Column> describe_query(const std::string&) override { return items_table()->columns; }
  uint64_t estimate_rows(const TableName&) override { return kIds; }

  void await_commits() override {
    if (has_barrier_) source_.reveal();
  }

  void select(const std::string& sql, const std::function<void(Row)>& on_row) override {
    const size_t cursor = sql.find("> <");
    const size_t first = cursor == sql.npos ? 0 : std::stoul(sql.substr(cursor + 3)) + 1;
    const auto list = std::string_view{sql}.substr(0, cursor);
    const bool has_list = list.find(" IN (") != list.npos;
    size_t left = std::stoul(sql.substr(sql.rfind(' ')));

    meanwhile_();
    const Items snapshot = source_.visible();
    meanwhile_();
    for (size_t id = first; id < kIds && left > 0; ++id) {
      if (!snapshot[id] || (has_list && list.find(fmt::format("<{}>", id)) == list.npos)) continue;
      on_row(snapshot[id]->cells());
      --left;
    }
  }
  void set_timeout(std::chrono::milliseconds) override {}

  std::string quote(std::string_view name) const override { return std::string{name}; }
  std::string relation(const TableName& name) const override { return name.table; }
  std::string selection(const Column&, const std::string& reference) const override { return reference; }
  std::optional<std::string> literal(const Column&, std::string_view text) const override {
    return fmt::format("<{}>", text);
  }

 private:
  Source& source_;
  const bool has_barrier_;
  const std::function<void()> meanwhile_;
};

}  // namespace

const std::shared_ptr<const Table>& items_table() {
  static const auto table = std::make_shared<const Table>(sql::parse_create_table(
      "CREATE TABLE shop.items (id INT PRIMARY KEY, shelf INT NOT NULL, live INT, revision INT, note TEXT) "
      "CHARSET utf8mb4",
      {}));
  return table;
}

std::array<Cell, kColumns> Item::cells() const {
  std::array<Cell, kColumns> row;
  std::ranges::transform(values, row.begin(), Cell::of);
  return row;
}

Source::Source(Dice& dice) : dice_{dice}, log_(1) {
  for (size_t id = 0; id < kIds; ++id) log_.back().outcome[id] = dice_.chance(70) ? make_item(id, nullptr) : nullptr;
  reveal();
}

MaybeItem Source::make_item(size_t id, const MaybeItem& before) {
  Item item{id, before && dice_.chance(60) ? before->shelf : dice_.below(kShelves), dice_.chance(85)};
  if (dice_.chance(flaw_percent_)) item.flaw = static_cast<Item::Flaw>(1 + dice_.below(3));
  item.values = {std::to_string(id), std::to_string(item.shelf), item.live ? "1" : "0", std::to_string(++revision_),
                 note_with(item.flaw)};
  item.document = fmt::format(R"({{"id":{},"shelf":{},"live":1,"revision":{},"note":0}})", id, item.shelf, revision_);
  return std::make_shared<const Item>(std::move(item));
}

void Source::commit() {
  using enum Transaction::Logged;
  Transaction transaction{!dice_.chance(partial_percent_) ? whole : dice_.chance(50) ? thin : undecided};
  Items& rows = transaction.outcome = log_.back().outcome;
  for (size_t left = dice_.one_of({1, 1, 2, 4}); left > 0; --left) {
    const size_t id = dice_.below(kIds);
    Change change{std::exchange(rows[id], nullptr)};
    changed_until_[id] = end() + 1;
    if (!change.before || dice_.chance(80)) {
      const size_t other = dice_.below(kIds);
      const size_t new_id = rows[other] ? id : other;
      rows[new_id] = change.after = make_item(new_id, change.before);
      changed_until_[new_id] = end() + 1;
    }
    transaction.changes.push_back(std::move(change));
  }
  log_.push_back(std::move(transaction));
}

std::unique_ptr<Database> open_session(Source& source, bool has_barrier, std::function<void()> meanwhile) {
  return std::make_unique<ModelSession>(source, has_barrier, std::move(meanwhile));
}

}  // namespace tailrace::simulation
