#pragma once

#include "lib/app/plan/plan.hpp"
#include "lib/engine/jobs/job_context.hpp"

namespace tailrace::plan {

// A few documents that would change, from the first rows of `tables`, and from the `strays` that would be deleted.
std::vector<Sample> take_samples(const ReadContext& context, const std::string& target,
                                 const std::vector<TableName>& tables, const std::set<DocumentRef>& strays);

}  // namespace tailrace::plan
