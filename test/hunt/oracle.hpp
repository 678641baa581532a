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
  const ColumnReading& column(const std::string& table, const std::string& name);
  Names key(const std::string& table);
  std::string key_cell(const std::string& table, const std::string& alias);
  Table ask(const std::string& query) const;

  RowsByKey rows(const Selection& selection);
  void add_embed(RowsByKey& outer, const std::string& table, const Selection& embed);

  const Sandbox& box_;
  std::map<std::string, Columns> columns_;
};

}  // namespace tailrace::test::hunt
