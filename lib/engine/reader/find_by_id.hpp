// Finds the rows behind document ids. An id that has no row gets its document deleted, so absence has to be proved.
#pragma once

#include "lib/engine/reader/table_reader.hpp"

namespace tailrace {

// What is known of the ids that were looked for, besides their documents.
struct Findings {
  std::set<std::string> present;   // A row has this id, even if `where` leaves it out.
  std::set<std::string> followed;  // A rule that follows deletes can give this id, and its table can be read.
  std::set<std::string> alien;     // No rule whose table can be read can give this id.
  // No row has these ids, but their documents must stay: the rule ignores deletes, or they may belong to a table that
  // cannot be read.
  std::set<std::string> spared;
  std::map<TableName, std::string> unreadable;  // The tables that may have some of the ids, with the error.
  bool has_derived_table = false;
};

enum class Absence { believed, proved };

using DocumentHandler = std::function<void(std::vector<Document>&)>;

// Gives the documents with these ids to `take`, a page at a time. `tables` are those of the target.
// With Absence::proved, it throws SetupError if the lookup also fails to find a row that is known to be there.
Findings find_by_id(TableReader& reader, const std::string& target, const std::vector<TableName>& tables,
                    const std::set<std::string>& ids, TableReader::Detail detail, Absence absence,
                    const DocumentHandler& take);

// In a family, an id is unique only within its member, and each member may be filled from other tables. This groups
// documents by those of the target's `tables` that can make them.
std::map<std::vector<TableName>, std::set<DocumentRef>> split_by_tables(const Layout& layout, const std::string& target,
                                                                        const std::vector<TableName>& tables,
                                                                        const std::set<DocumentRef>& refs);
std::set<std::string> ids_in(const std::set<DocumentRef>& refs);

}  // namespace tailrace
