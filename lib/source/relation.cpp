// Writes a derived table as a subquery, with conditions on its key pushed into it.
#include <fmt/format.h>

#include "lib/source/clauses.hpp"
#include "lib/source/query.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {
namespace {

// These aliases stand inside a user's SQL, so they must not hide one of the user's own.
std::string alias_of_hop(size_t number) { return fmt::format("tailrace_{}", number); }

std::string condition_at(const Database& database, const Table& table, const query::Site& site,
                         const Condition& on_key) {
  if (site.path.empty()) return on_key(Aliased{database, table, "q", "q"}.with_operands(site.operands));
  const auto column = [&](size_t hop, const std::string& name) {
    return alias_of_hop(hop) + "." + database.quote(name);
  };
  const Aliased anchor = as_anchor(database, table, site.path.front(), alias_of_hop(0));
  std::string from = anchor.from();
  for (size_t hop = 1; hop < site.path.size(); ++hop) {
    std::vector<std::string> equalities;
    for (const auto& [outer, inner] : site.path[hop].on)
      equalities.push_back(column(hop, inner) + " = " + column(hop - 1, outer));
    from += fmt::format(" JOIN {} {} ON {}", database.relation(site.path[hop].table), alias_of_hop(hop),
                        fmt::join(equalities, " AND "));
  }
  std::vector<std::string> operands;
  std::vector<std::string> selected;
  for (const auto& [name, sql] : site.operands) {
    operands.push_back(sql);
    selected.push_back(column(site.path.size() - 1, name));
  }
  return fmt::format("({}) IN (SELECT {} FROM {} WHERE {})", fmt::join(operands, ", "), fmt::join(selected, ", "), from,
                     on_key(anchor));
}

std::string narrowed(const Database& database, const Table& table, const Condition& on_key) {
  const std::string& select = table.derivation->select;
  auto sites = table.derivation->structure.sites;
  std::ranges::sort(sites,
                    [](const auto& a, const auto& b) { return std::tie(a.begin, b.end) < std::tie(b.begin, a.end); });

  std::string result;
  size_t copied = 0;
  std::vector<const query::Site*> open;
  const auto copy_up_to = [&](size_t end) {
    result.append(select, copied, end - copied);
    copied = end;
  };
  const auto close_those_ending_by = [&](size_t offset) {
    for (; !open.empty() && open.back()->end <= offset; open.pop_back()) {
      const query::Site& site = *open.back();
      copy_up_to(site.end);
      result += site.between + condition_at(database, table, site, on_key) + site.after;
    }
  };
  for (const query::Site& site : sites) {
    // An empty site at the very end of another one is inside it.
    close_those_ending_by(site.begin == site.end && site.begin > 0 ? site.begin - 1 : site.begin);
    copy_up_to(site.begin);
    result += site.before;
    open.push_back(&site);
  }
  close_those_ending_by(select.size());
  copy_up_to(select.size());
  return result;
}

}  // namespace

Aliased as_anchor(const Database& database, const Table& derived, const Hop& anchor, const std::string& alias) {
  std::vector<std::pair<std::string, std::string>> operands;
  operands.reserve(anchor.on.size());
  for (const auto& [id, column] : anchor.on) operands.emplace_back(id, alias + "." + database.quote(column));
  return Aliased{database, derived, alias, database.relation(anchor.table)}.with_operands(operands);
}

// A row with no id makes no document, and has no place in the order.
std::string relation_of_select(const Database& database, const Table& table, const std::string& select) {
  std::vector<std::string> tests;
  for (const KeyPart& part : table.keys.at(0).parts)
    tests.push_back("q." + database.quote(part.column) + " IS NOT NULL");
  return fmt::format("(SELECT * FROM {} q WHERE {})", as_subquery(database, select), fmt::join(tests, " AND "));
}

std::string relation_of(const Database& database, const Table& table, const Condition& on_key) {
  if (!table.derivation) return database.relation(table.name);
  return relation_of_select(database, table, on_key ? narrowed(database, table, on_key) : table.derivation->select);
}

}  // namespace tailrace
