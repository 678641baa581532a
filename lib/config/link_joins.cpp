#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "lib/base/nearest.hpp"
#include "lib/config/read_rules.hpp"

namespace tailrace::config {
namespace {

struct Member {
  const Rule& rule;
  Join& join;
};

// The rules of one index that have a join.
using JoinedRules = std::vector<Member>;

[[noreturn]] void fail(const Member& member, const std::string& cause, const std::string& remedy) {
  throw SetupError{fmt::format("{}: rule.join {}", member.rule.origin.at("join"), cause), remedy};
}

// If several rules make the parents, the ones in the child's own database are preferred.
std::vector<const Member*> parents_of(const Member& child, const JoinedRules& family) {
  std::vector<const Member*> parents;
  Keys names;
  for (const auto& member : family) {
    if (member.join.name == child.join.parent) parents.push_back(&member);
    if (&member != &child) names.push_back(member.join.name);
  }
  if (parents.empty()) {
    const auto hint = did_you_mean(child.join.parent, names);
    fail(child, fmt::format("has the parent \"{}\", but no rule of its index has that name", child.join.parent),
         hint.empty() ? "add the parent's rule, with the same index" : hint);
  }
  auto neighbours = parents;
  std::erase_if(neighbours, [&](const auto* parent) { return parent->rule.database.text != child.rule.database.text; });
  return neighbours.empty() ? parents : neighbours;
}

void check_ancestry(const Member& child, const JoinedRules& family) {
  std::set<const Member*> seen;
  for (const auto* member = &child; !member->join.parent.empty(); member = parents_of(*member, family).front()) {
    if (!seen.insert(member).second) fail(child, "has ancestors that form a circle", "leave one without a parent");
  }
}

std::string prefix_of(const Rule& parent, const Member& child) {
  if (parent.table.pattern && parent.id_prefix.find("{table}") != std::string::npos) {
    fail(child, "cannot tell which table's id_prefix its parent has", "take {table} out of the parent's id_prefix");
  }
  const bool one_database = !parent.database.pattern && !parent.database.text.empty();
  return expand_id_prefix(parent.id_prefix, {one_database ? parent.database.text : "{database}", parent.table.text});
}

void link(const Member& child, const JoinedRules& family) {
  check_ancestry(child, family);
  std::set<std::string> prefixes;
  for (const auto* parent : parents_of(child, family)) {
    if (child.rule.routing.empty() && (!parent->rule.routing.empty() || !parent->join.parent.empty())) {
      fail(child, "has a parent that is not routed by its own id, so the two would land on different shards",
           "set routing to a column that holds the parent's routing");
    }
    prefixes.insert(prefix_of(parent->rule, child));
  }
  if (prefixes.size() > 1) fail(child, "has parents with different id prefixes", "give them one id_prefix");
  child.join.parent_id_prefix = *prefixes.begin();
}

}  // namespace

void link_joins(std::vector<Rule>& rules) {
  std::map<std::string, JoinedRules> families;
  for (auto& rule : rules) {
    if (auto& join = rule.join) families[rule.index].push_back({rule, *join});
  }
  for (const auto& [index, family] : families) {
    for (const auto& member : family) {
      if (const auto& field = family.front().join.field; member.join.field != field) {
        fail(member, "has a second join field for its index", fmt::format("use \"{}\", as its other rule does", field));
      }
      if (!member.join.parent.empty()) link(member, family);
    }
  }
}

}  // namespace tailrace::config
