// Decides what a change of a row means for the indices. It has no I/O.
#pragma once

#include "lib/engine/routing/route_plan.hpp"

namespace tailrace {

// What comes of some changes: actions where the rows said enough, and work for the table reader where they did not.
struct Batch {
  Actions actions;
  Followups followups;
  bool undecided = false;  // The changes may yet be undone, so all is left to the reader.
};

// The consequences of changes to one table.
class TableRouter {
 public:
  const Table& table() const { return *table_; }
  // The columns to decode.
  const Places& wanted() const { return wanted_; }

  void route(const RowChange& change, Batch& batch);

 private:
  friend class Router;

  // The table is that of a rule.
  struct Root {
    std::shared_ptr<const RoutePlan> plan;
    bool shares_ids = false;  // A row of another table may have the same id.
    bool affected = false;    // By the change at hand.
  };
  // The table is embedded, or links to one that is.
  struct Watch {
    Route route;
    std::vector<Hop> hops;  // From the root to this table.
    Places inner;
    Places relevant;
    bool mixes_collations = false;  // In the last hop.
  };
  // A foreign key of another table that passes on changes of this one.
  struct Dependant {
    std::shared_ptr<const Table> table;
    const ForeignKey* key;
    Places ours;
    Places theirs;
  };

  void retire(const Root& root, const RowChange& change, Batch& batch);
  void write(const Root& root, const RowChange& change, Batch& batch);
  void recheck(const RoutePlan& plan, Row row, Batch& batch);
  void mark(const Watch& watch, const RowChange& change, const Places& other_key, Batch& batch) const;
  void take_cascade(const RowChange& change, const Dependant& by, const std::string& reason, Batch& batch) const;

  std::shared_ptr<const Table> table_;
  std::vector<Root> roots_;
  std::vector<Watch> watches_;
  std::vector<Dependant> dependants_;
  std::vector<Route> unbound_;  // Routes that need this table, and do not fit the tables as they are here.
  Places wanted_;
  Places cascading_;  // The columns of this table's own foreign keys that take changes from their parents.
  Buffer old_address_;
  Buffer new_address_;
};

// Routes the changes of all tables, for as long as their schemas stay the same. It serves one thread.
class Router {
 public:
  // What a route takes from one table, by the names of columns.
  struct Use {
    Route route;
    bool is_root = false;
    const RoutePlan* plan = nullptr;  // Null where the rule does not fit.
    std::set<std::string> columns;
    std::vector<std::string> id;
    std::vector<std::string> collations;  // Of the whole route.
  };

  Router(const Layout& layout, Catalog tables) : layout_{layout}, tables_{std::move(tables)} {}

  const Catalog& tables() const { return tables_; }
  // Null if changes of the table are of no consequence.
  TableRouter* find(const TableName& name);
  // Follows a change through the foreign keys, for a server that does not log what they do.
  void cascade(const TableRouter& table, const RowChange& change, Batch& batch);

  std::vector<Use> uses_of(const TableName& name);
  // Queues what it takes if any row of the table may have come, gone or changed unseen.
  void suspect(const TableName& name, const std::string& reason, Followups& followups);
  // The same for DML, which foreign keys pass on to other tables.
  void suspect_with_dependants(const TableName& name, const std::string& reason, Followups& followups);

 private:
  using Visited = std::set<std::tuple<const ForeignKey*, bool, std::optional<Tuple>>>;

  std::shared_ptr<const RoutePlan> plan_of(const Route& route);
  // The routes that embed the table or link through it.
  const std::vector<Route>& routes_embedding(const TableName& name);
  std::vector<TableRouter::Dependant> dependants_of(const Table& table) const;
  bool shares_ids(const Route& route);
  std::unique_ptr<TableRouter> build(const std::shared_ptr<const Table>& table);
  void cascade(const TableRouter& table, const RowChange& change, Visited& visited, Batch& batch);

  const Layout& layout_;
  const Catalog tables_;
  std::map<std::tuple<const Rule*, const Target*, TableName>, std::shared_ptr<const RoutePlan>> plans_;
  std::optional<std::map<TableName, std::vector<Route>>> embedding_;
  std::map<std::pair<const Target*, std::string>, std::set<TableName>> by_id_prefix_;
  std::map<TableName, std::unique_ptr<TableRouter>> routers_;
};

}  // namespace tailrace
