#pragma once

#include <map>
#include <string>

#include "test/harness/sandbox.hpp"
#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

// The documents that rules should give. The server does the filters and the joins.
// It remembers the tables' columns, so it must not outlive their next change.
class Oracle {
 public:
  explicit Oracle(const Sandbox& box) : box_(box) {}

  // Throws where the server cannot answer, as for a table that is missing.
  Documents documents(const Selection& rule);

 private:
  using Columns = std::vector<ColumnReading>;
  // Rows are known by the values of their key.
  using RowsByKey = std::map<std::string, Document>;

  const Columns& columns(const std::string& table);
  const Columns& columns(const Selection& selection);
  const ColumnReading& column(const Selection& selection, const std::string& name);
  Names key(const Selection& selection);
  std::string key_cell(const Selection& selection, const std::string& alias);
  Table ask(const std::string& query) const;

  RowsByKey rows(const Selection& selection);
  void add_embed(RowsByKey& outer, const Selection& selection, const Selection& embed);

  const Sandbox& box_;
  std::map<std::string, Columns> columns_;  // By table, or by query.
};

}  // namespace tailrace::test::hunt
