#pragma once

#include "lib/model/change.hpp"
#include "lib/source/database.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {

// Completes a derivation whose SQL is set: it reads the structure, and asks the server what the names in it stand for.
// The database must be in the derivation's scope.
class StructureReader {
 public:
  StructureReader(Database& database, const TableFinder& stored, Derivation& derivation)
      : database_{database}, stored_{stored}, derivation_{derivation} {}

  void read_query(const Table& result);
  void read_expressions(const Table& root);

 private:
  std::optional<query::Relation> resolve(const TableName& written);
  void note_what_may_change();
  // Both take all the SQL, in lower case and without spaces.
  void note_functions(const std::string& text);
  void note_zone(const std::string& text);

  Database& database_;
  const TableFinder& stored_;
  Derivation& derivation_;
  std::map<TableName, std::optional<query::Relation>> resolved_;
  std::string texts_;  // All SQL that was read, that of views too.
  std::string versions_;
};

}  // namespace tailrace
