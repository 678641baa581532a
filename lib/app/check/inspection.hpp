// The steps of a check. Each stores what it has learned here, for the later ones.
#pragma once

#include <list>

#include "lib/app/check/report.hpp"
#include "lib/engine/indices/index_spec.hpp"
#include "lib/engine/routing/rule_needs.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::check {

struct Inspection {
  const Config& config;
  const std::stop_token& stop;
  bool is_brief = false;  // It leaves out scans of tables, and what is wrong with indices that exist.
  Targets targets;
  Layout layout{config, targets};
  RuleNeeds needs{layout};

  std::unique_ptr<Database> database;  // Null if the source is out of reach.
  std::string account;                 // As GRANT names it.
  Catalog tables;
  std::map<std::string, std::list<RoutePlan>> plans;  // By index.
  bool sink_answers = false;
  std::map<std::string, IndexInfo> indices;  // Those that exist.
};

void check_rules(Inspection& inspection, Report& report);
void check_binlog(const Inspection& inspection, Report& report);
void check_replica(const Inspection& inspection, Report& report);
void check_sink(Inspection& inspection, Report& report);
void check_state(const Inspection& inspection, Report& report);

IndexSpec spec_of(const Layout& layout, const std::list<RoutePlan>& plans, SinkFlavour flavour);

// The ways in which the index cannot hold the documents, even once `sync` has added the fields that it lacks.
std::vector<std::string> mapping_misfits(const IndexSpec& spec, const IndexInfo& index, SinkFlavour flavour);

// Whether this user can write to the path, or else create it.
bool can_write(std::filesystem::path path);

}  // namespace tailrace::check
