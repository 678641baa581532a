// The tables and views that SQL names.
#pragma once

#include "protocol/query/structure.hpp"

namespace tailrace::query {

// Asks the resolver once for each name.
class Catalog {
 public:
  Catalog(const Resolver& resolve, Dialect dialect) : resolve_{resolve}, dialect_{dialect} {}

  // `view` is the view whose definition has the name, or null. The result is null, or lives as long as the catalog.
  const Relation* find(TableName name, const Table* view);

  // For SQL whose structure is not known. It takes each name in it, and in the views that it names, for a table of
  // which all columns are read.
  void read_every_name(std::string_view sql, const Table* view, const std::string& obstacle, Structure& structure);

 private:
  const Resolver& resolve_;
  Dialect dialect_;
  std::map<TableName, std::optional<Relation>> known_;
};

// An unlinked read of all columns.
Read read_of_whole(const Table& table, const std::string& obstacle);

}  // namespace tailrace::query
