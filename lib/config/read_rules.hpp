#pragma once

#include <vector>

#include "lib/config/config.hpp"
#include "lib/config/section.hpp"

namespace tailrace::config {

// Returns the file's rules or, if it has none, the rule for every table.
std::vector<Rule> read_rules(const Section& file, const SourceConfig& source);

// The entries of a rule's or an embed's `fields` and `computed`, in the file's order.
std::vector<Field> read_fields(const Section& table);
std::vector<Computed> read_computed(const Section& table);

// The SQL at `key`, without the space and semicolons around it.
std::string read_sql(const Section& section, Section::Key key);

// Checks the parent and child rules of each index against each other, and fills in Join::parent_id_prefix.
void link_joins(std::vector<Rule>& rules);

// The create-index body in the file that `key` names, as compact JSON.
std::string read_mapping(const Section& rule, Section::Key key);

}  // namespace tailrace::config
