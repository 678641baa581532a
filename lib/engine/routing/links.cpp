#include "lib/engine/routing/links.hpp"

#include <fmt/format.h>

namespace tailrace {
namespace {

std::string describe_hops(const RoutePlan& plan, const std::vector<Hop>& hops) {
  std::vector<std::string> equalities;
  std::string outer = plan.rule().query.empty() ? plan.table().name.table + "." : "the query's ";
  for (const Hop& hop : hops) {
    for (const auto& [from, to] : hop.on)
      equalities.push_back(fmt::format("{}.{} = {}{}", hop.table.table, to, outer, from));
    outer = hop.table.table + ".";
  }
  return fmt::to_string(fmt::join(equalities.rbegin(), equalities.rend(), " and "));
}

std::string describe(const RoutePlan& plan, const Dependency& dependency) {
  const std::string table = dependency.table->name.text();
  switch (dependency.kind) {
    case Dependency::Kind::linked:
      return fmt::format("{} is linked by {}", table, describe_hops(plan, dependency.hops));
    case Dependency::Kind::watched: return fmt::format("{} is linked by the watch at {}", table, dependency.origin);
    case Dependency::Kind::unlinked: break;
  }
  return fmt::format("each change to {} queues a reconcile, as {}", table, dependency.obstacle);
}

SetupError doubt_about_hidden(const std::string& at, const TableName& name, const SourceConfig& source) {
  if (source.mode != SourceConfig::Mode::binlog) {
    return {fmt::format("{}: no trigger sees the changes of {}", at, name.text()), "add reconcile_every to the rule"};
  }
  return {
      fmt::format("{}: this user cannot see how {} is defined, so every transaction on the server queues a reconcile",
                  at, name.text()),
      "GRANT SELECT, SHOW VIEW on it and on all that it reads, then restart"};
}

}  // namespace

std::vector<std::string> describe_links(const RoutePlan& plan) {
  std::vector<std::string> sentences;
  const auto add = [&](std::string sentence) {
    if (std::ranges::count(sentences, sentence) == 0) sentences.push_back(std::move(sentence));
  };
  for (const Dependency& dependency : plan.dependencies()) add(describe(plan, dependency));
  for (const Derivation* derivation : plan.derivations()) {
    for (const TableName& name : derivation->structure.hidden)
      add(name.text() + " is not linked, as its tables are not known");
    for (const TableName& function : derivation->stored_functions)
      add(fmt::format("what the stored function {} reads is linked only by watches", function.text()));
  }
  return sentences;
}

std::vector<SetupError> doubts_about_sql(const RoutePlan& plan, const SourceConfig& source) {
  const Rule& rule = plan.rule();
  const std::string at = rule.origin.at();
  const bool has_timer = rule.reconcile_every.count() > 0;
  std::vector<SetupError> doubts;
  if (source.timezone != "UTC" && std::ranges::any_of(plan.derivations(), &Derivation::depends_on_zone)) {
    doubts.emplace_back(fmt::format("{}: the SQL runs in UTC, so a DATETIME that it makes from the clock or from a "
                                    "TIMESTAMP is not in {}, as source.timezone says",
                                    at, source.timezone),
                        "if it makes or compares one, convert that with CONVERT_TZ or AT TIME ZONE");
  }
  // Polling follows no links, and has its own warning about what it misses.
  if (source.mode == SourceConfig::Mode::poll) return doubts;
  for (const Dependency& dependency : plan.dependencies()) {
    if (dependency.kind != Dependency::Kind::unlinked) continue;
    doubts.emplace_back(dependency.origin + ": " + describe(plan, dependency),
                        "if that table changes often, add a [[rule.watch]] for it");
  }
  for (const Derivation* derivation : plan.derivations()) {
    for (const TableName& name : derivation->structure.hidden) {
      if (!has_timer || source.mode == SourceConfig::Mode::binlog)
        doubts.push_back(doubt_about_hidden(at, name, source));
    }
    if (has_timer) continue;
    for (const std::string& function : derivation->unsteady_functions) {
      doubts.emplace_back(
          fmt::format("{}: the result of {} changes with no write, so documents grow stale", at, function),
          "add reconcile_every to the rule");
    }
    if (!rule.watches.empty()) continue;
    for (const TableName& function : derivation->stored_functions) {
      doubts.emplace_back(fmt::format("{}: what the stored function {} reads is not followed", at, function.text()),
                          "add a [[rule.watch]] for each table that it reads, or reconcile_every");
    }
  }
  return doubts;
}

}  // namespace tailrace
