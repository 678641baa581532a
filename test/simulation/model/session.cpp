// Answers the table reader's queries from the model source.
#include <fmt/core.h>

#include "test/simulation/model/source.hpp"

namespace tailrace::simulation {
namespace {

// Empty if `text` has no `lead`.
std::string_view between(std::string_view text, std::string_view lead, std::string_view end) {
  const size_t at = text.find(lead);
  if (at == text.npos) return {};
  text.remove_prefix(at + lead.size());
  return text.substr(0, text.find(end));
}

// A query of one table, which may join each item's shelf as t1. A constant is written as <3>.
struct Query {
  explicit Query(std::string_view sql)
      : table{between(sql, " FROM ", " ") == "items" ? kItems : kShelves},
        joins{!between(sql, " JOIN ", " ").empty()},
        selection{between(sql, "SELECT ", " FROM ")},
        condition{between(sql, " WHERE ", " ORDER BY ")},
        list{between(condition, ") IN (", ")")} {
    if (const auto cursor = between(condition, "t0.id > <", ">"); !cursor.empty())
      first_id = std::stoul(std::string{cursor}) + 1;
    if (const auto rows = between(sql, " LIMIT ", " "); !rows.empty()) limit = std::stoul(std::string{rows});
  }

  bool picks(const Values& row) const {
    if (list.empty()) return condition.starts_with("1 = 1");
    const size_t place = definition_of(table)->find(between(condition, "(t0.", ")")).value();
    return list.find('<' + row[place] + '>') != list.npos;
  }

  std::vector<Cell> project(const Values& row, const Values& shelf) const {
    std::vector<Cell> cells;
    for (size_t dot = selection.find('.'); dot != selection.npos; dot = selection.find('.', dot + 1)) {
      const bool is_joined = selection[dot - 1] == '1';
      const auto name = between(selection.substr(dot), ".", ",");
      cells.push_back(
          Cell::of((is_joined ? shelf : row)[definition_of(is_joined ? kShelves : table)->find(name).value()]));
    }
    return cells;
  }

  size_t table;
  bool joins;
  std::string_view selection;
  std::string_view condition;
  std::string_view list;
  size_t first_id = 0;
  size_t limit = SIZE_MAX;
};

class ModelSession final : public Database {
 public:
  ModelSession(Source& source, Network& network, std::stop_token stop)
      : source_{source}, network_{network}, stop_{std::move(stop)} {}

  std::string identity() override { return "model"; }
  std::vector<TableName> list_tables() override { return {definition_of(kItems)->name, definition_of(kShelves)->name}; }
  std::optional<Table> describe(const TableName& name) override {
    return *definition_of(name.table == "items" ? kItems : kShelves);
  }
  std::vector<Column> describe_query(const std::string&) override { throw std::logic_error{"no rule has a query"}; }
  uint64_t estimate_rows(const TableName&) override { return kIds[kItems]; }

  void await_commits() override {
    network_.cross(Network::Server::source, stop_);
    if (network_.environment.sabotage != Sabotage::no_read_barrier) source_.reveal();
  }

  void select(const std::string& sql, const std::function<void(Row)>& on_row) override {
    const Query query{sql};
    const auto snapshot = network_.ask(Network::Server::source, stop_, [&] { return source_.visible(); });
    const Source::Obstacle obstacle = source_.obstacle();
    if (query.joins && obstacle.refuses_joins) throw SetupError{"the join is out of sort memory", "give it more"};

    size_t left = query.limit;
    for (size_t id = query.first_id; id < kIds[query.table] && left > 0; ++id) {
      const Values& row = (*snapshot)[query.table][id];
      if (row.empty() || !query.picks(row)) continue;
      const size_t shelf_id = query.table == kItems ? std::stoul(row[kShelfColumn]) : id;
      const Values& shelf = (*snapshot)[kShelves][shelf_id];
      if (query.joins && shelf.empty()) continue;
      if ((query.joins || query.table == kShelves) && obstacle.locked_shelf == shelf_id) {
        sleep_for(1s, stop_);
        throw Outage{"a row is locked"};
      }
      on_row(query.project(row, shelf));
      --left;
    }
  }
  void set_timeout(std::chrono::milliseconds) override {}

  query::Dialect dialect() const override { return query::Dialect::mysql; }
  std::string quote(std::string_view name) const override { return std::string{name}; }
  std::string relation(const TableName& name) const override { return name.table; }
  std::string selection(const Column&, const std::string& reference) const override { return reference; }
  std::optional<std::string> literal(const Column&, std::string_view text) const override {
    const bool is_broken = network_.environment.sabotage == Sabotage::literals_match_nothing;
    return fmt::format("<{}{}>", is_broken ? "9" : "", text);
  }

 private:
  Source& source_;
  Network& network_;
  const std::stop_token stop_;
};

}  // namespace

Connector connector_to(Source& source, Network& network) {
  return [&source, &network](const std::stop_token& stop) {
    network.cross(Network::Server::source, stop);
    return std::make_unique<ModelSession>(source, network, stop);
  };
}

}  // namespace tailrace::simulation
