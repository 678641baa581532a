// Decides what a change of a row means for the indices. It does no I/O.
#pragma once

#include "lib/engine/routing/route_plan.hpp"

namespace tailrace {

// The result of routing some changes: actions if the rows held enough, and otherwise work for the table reader.
struct Batch {
  Actions actions;
  Followups followups;
  bool lacks_old_values = false;  // So some of the actions may leave their documents as they are.
  bool undecided = false;         // The changes may still be rolled back, so all work is left to the reader.
};

// Whether a change to another table than the root can take a document away.
bool may_lose_documents(const Route& route, const Table& root);

// Routes the changes of one table.
class TableRouter {
 public:
  const Table& table() const { return *table_; }
  // The columns to decode.
  const Places& wanted() const { return wanted_; }

  void route(const RowChange& change, Batch& batch);

 private:
  friend class Router;

  // A route whose documents are made from this table's rows.
  struct Root {
    std::shared_ptr<const RoutePlan> plan;
    bool shares_ids = false;  // A row of another table may have the same id.
    bool affected = false;    // By the change that is being routed.
  };
  // A route whose documents depend on this table in another way. Its plan owns the dependency.
  struct Edge {
    const RoutePlan* plan;
    const Dependency* dependency;
  };
  // A foreign key of another table that cascades from this one.
  struct Dependant {
    std::shared_ptr<const Table> table;
    const ForeignKey* key;
    Places ours;
    Places theirs;
  };

  void delete_old(const Root& root, const RowChange& change, Batch& batch);
  void write(const Root& root, const RowChange& change, Batch& batch);
  void recheck(const RoutePlan& plan, Row row, Batch& batch);
  void mark(const Edge& edge, const RowChange& change, const Places& other_key, Batch& batch) const;
  bool mark_linked(const Edge& edge, const RowChange& change, const Places& other_key, Batch& batch) const;
  bool mark_watched(const Edge& edge, Row row, Batch& batch) const;
  void take_cascade(const RowChange& change, const Dependant& by, const std::string& reason, Batch& batch) const;

  std::shared_ptr<const Table> table_;
  std::vector<Root> roots_;
  std::vector<Edge> edges_;
  std::vector<Dependant> dependants_;
  std::vector<Route> unbound_;  // Routes that need this table, but do not fit the current definitions.
  Places wanted_;
  Places cascading_;  // The columns of this table's own foreign keys that cascade from a parent.
  Buffer old_address_;
  Buffer new_address_;
};

// Routes the changes of all tables, for as long as their definitions stay the same. Only one thread may use it.
class Router {
 public:
  // The columns of one table that a route uses, by name.
  struct Use {
    Route route;
    bool is_root = false;
    const RoutePlan* plan = nullptr;  // Null if the rule does not fit.
    std::set<std::string> columns;
    std::vector<std::string> id;
    std::vector<std::string> collations;  // Of the whole route.
  };

  Router(const Layout& layout, Catalog tables) : layout_{layout}, tables_{std::move(tables)} {}

  const Catalog& tables() const { return tables_; }
  // Returns null if changes of the table affect no index.
  TableRouter* find(const TableName& name);
  // Follows a change through the foreign keys, for a server that does not log cascades.
  void cascade(const TableRouter& table, const RowChange& change, Batch& batch);

  std::vector<Use> uses_of(const TableName& name);
  // Adds the reconciles that are needed if any row of the table may have been inserted, updated or deleted unseen.
  void suspect(const TableName& name, const std::string& reason, Followups& followups);
  // Like suspect(), for DML. It also covers the tables that foreign keys cascade to.
  void suspect_with_dependants(const TableName& name, const std::string& reason, Followups& followups);

 private:
  using Visited = std::set<std::tuple<const ForeignKey*, bool, std::optional<Tuple>>>;

  std::shared_ptr<const RoutePlan> plan_of(const Route& route);
  // The routes that have this table, view or function among their inputs.
  const std::vector<Route>& routes_reading(const TableName& name);
  std::vector<TableRouter::Dependant> dependants_of(const Table& table) const;
  bool shares_ids(const Route& route);
  std::unique_ptr<TableRouter> build(const std::shared_ptr<const Table>& table);
  void cascade(const TableRouter& table, const RowChange& change, Visited& visited, Batch& batch);

  const Layout& layout_;
  const Catalog tables_;
  std::map<std::tuple<const Rule*, const Target*, TableName>, std::shared_ptr<const RoutePlan>> plans_;
  std::optional<std::map<TableName, std::vector<Route>>> by_input_;
  // By target, id_prefix and the members that a table can fill.
  std::map<std::tuple<const Target*, std::string, std::string>, std::set<TableName>> by_id_prefix_;
  std::map<TableName, std::unique_ptr<TableRouter>> routers_;
};

}  // namespace tailrace
