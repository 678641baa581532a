// Tells the user how a rule's documents are linked to the tables, and where they are not.
#pragma once

#include "lib/engine/routing/route_plan.hpp"

namespace tailrace {

// A sentence for each way in which a change to a table reaches the documents.
std::vector<std::string> describe_links(const RoutePlan& plan);

// Warnings about SQL whose result can change unseen, or whose changes cost a reconcile.
std::vector<SetupError> doubts_about_sql(const RoutePlan& plan, const SourceConfig& source);

}  // namespace tailrace
