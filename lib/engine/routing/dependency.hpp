// The graph that leads from a changed row to the documents that it reaches. Embeds, SQL and watches all make its edges.
#pragma once

#include "lib/model/change.hpp"

namespace tailrace {

class RoutePlan;

// One way in which a route's documents depend on the rows of a stored table.
struct Dependency {
  enum class Kind {
    linked,    // A row reaches the documents that join to it through `hops`.
    watched,   // A row reaches the ids that the rule's watches give for it.
    unlinked,  // A row may reach any document.
  };

  Kind kind = Kind::linked;
  std::shared_ptr<const Table> table;
  Places relevant;                // An update of other columns changes no document.
  Places inner;                   // The columns of the last hop, or the parameters of the watches.
  std::vector<Hop> hops;          // From the root to this table.
  bool mixes_collations = false;  // In the last hop.
  std::string origin;             // The config's line.
  std::string obstacle;           // Why it is unlinked.
};

// `find` gives the tables that the plan's SQL reads.
std::vector<Dependency> dependencies_of(const RoutePlan& plan, const TableFinder& find);

// The columns that a shape's SQL reads in the row itself. `expressions` may be null.
Places own_columns_in(const Table* expressions, const Table& table);

}  // namespace tailrace
