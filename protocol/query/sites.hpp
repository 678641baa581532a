// Finds the WHERE clauses to which a condition on the id may be added.
#pragma once

#include "protocol/query/links.hpp"

namespace tailrace::query {

// `id` has the fields of the result under their places in `key`. The sites are in the order of the text.
std::vector<Site> find_sites(const Fields& id, const Key& key, const std::vector<Link>& links, Graph& graph);

}  // namespace tailrace::query
