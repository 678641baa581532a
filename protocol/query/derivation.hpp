#pragma once

#include <optional>

#include "protocol/query/structure.hpp"

namespace tailrace {

// How the server computes a *derived table*: a rule's query, a view, a shape's expressions, or a watch's ids.
struct Derivation {
  // Why the server will not run the SQL, or why its result is of no use.
  struct Refusal {
    std::string cause;
    std::string remedy;

    bool operator==(const Refusal&) const = default;
  };

  std::string scope;                     // The database of names that are written with none. Empty for the session's.
  std::string select;                    // Of a query or a watch.
  std::vector<std::string> expressions;  // Of a shape, one for each column.
  std::string filter;                    // Of a shape.

  query::Structure structure;
  std::set<TableName> relations;  // Every table and view that is named, also through views, even if it is absent.
  std::set<TableName> stored_functions;      // In lower case.
  std::set<std::string> unsteady_functions;  // Those that read the clock or give random values.
  bool depends_on_zone = false;              // It may turn an instant into a date and time, by the session's zone.
  std::string version;                       // Changes with the definition of any view or stored function that is used.
  std::optional<Refusal> refusal;

  bool operator==(const Derivation&) const = default;
};

}  // namespace tailrace
