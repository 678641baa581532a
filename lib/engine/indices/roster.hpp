#pragma once

#include "lib/config/rule.hpp"
#include "lib/sink/index_client.hpp"

namespace tailrace {

// The indices that the sink has behind the alias of a family, or behind that of one of its generations.
//
// A member such as orders-2026-03-000001 has three aliases: its own (orders-2026-03), the family's (orders), and its
// generation's (orders-000001). Until its generation is swapped in, and after it is replaced, it has only the last.
struct Roster {
  std::map<std::string, IndexInfo> members;
  std::map<std::string, IndexInfo> ignored;  // The members that are older than `ignore_older`.
  std::vector<IndexInfo> others;             // Indices that are no members, such as a single index of the same name.
  std::string generation;                    // Empty if no member has such an alias.

  // Returns nothing if the sink keeps no indices. `rules` are those of `target`.
  static std::optional<Roster> read(IndexClient& client, const std::string& target, bool is_generation,
                                    const std::vector<const Rule*>& rules, const std::stop_token& stop);

  // The concrete names of the members that this place covers.
  std::vector<std::string> indices(const std::string& place) const;
  // Returns an error if a search of the alias would also find documents that no rule keeps right.
  std::optional<SetupError> unfit_for_writing(const std::string& alias) const;
};

// Joins the names into lists that are short enough for one request, and for the sink's limit on open scrolls.
std::vector<std::string> in_lists(const std::vector<std::string>& indices);
// Returns nothing if the sink refuses the query.
std::optional<uint64_t> count_in(IndexClient& client, const std::vector<std::string>& indices,
                                 const boost::json::value& query, const std::stop_token& stop);

}  // namespace tailrace
