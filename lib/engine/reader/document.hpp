#pragma once

#include "lib/engine/reader/row_errors.hpp"
#include "lib/engine/reader/stored_rows.hpp"
#include "lib/engine/routing/route_plan.hpp"

namespace tailrace {

// What one rule makes of one row.
struct Document {
  std::shared_ptr<const RoutePlan> plan;
  DocumentRef ref;
  bool wanted = true;  // False if `where`, `where_sql` or `ignore_older` leaves the row out.
  std::string body;
  std::string fault;  // Why the row makes no body.

  Address address() const { return {plan->route().target, ref.id, ref.routing, ref.member}; }
  // Adds the action that stores or rejects it, if it is wanted.
  void put(Actions& actions) const;
};

enum class Detail { addresses, documents };

// Returns the document of each of the first `count` rows, with their embeds and computed fields. Returns nothing if
// there are several, and together they are too large.
std::optional<std::vector<Document>> make_documents(Database& database, RowErrors& errors,
                                                    const std::shared_ptr<const RoutePlan>& plan, StoredRows& rows,
                                                    size_t count, Detail detail);

// The id of the row that has this key and that may not exist. The plan must be keyed by its id.
std::string id_of_key(const RoutePlan& plan, const Tuple& key);
// The document of such a row that cannot be read.
Document failed_document(const std::shared_ptr<const RoutePlan>& plan, const Tuple& key, std::string fault);

}  // namespace tailrace
