#pragma once

#include "lib/engine/routing/route_plan.hpp"
#include "lib/sink/index_client.hpp"

namespace tailrace {

// What the rules and their tables ask of one index.
struct IndexSpec {
  Target* target = nullptr;
  bool is_generation = false;
  std::vector<const Rule*> rules;
  std::vector<const Rule*> later_rules;      // They name the index too, but none of their tables has come yet.
  std::set<std::string> fingerprints;        // Of `rules`.
  std::set<std::string> valid_fingerprints;  // Of all rules that the config has for the index.
  boost::json::object properties;
  boost::json::object least_properties;  // An existing mapping is judged by these.
  bool always_routed = true;
  std::set<std::string> id_prefixes;

  // Takes in more plans of the same target. Returns whether they ask anything new of the index.
  bool add(const Layout& layout, const std::vector<const RoutePlan*>& plans, SinkFlavour flavour);

  // The body that creates the index.
  boost::json::object body(Sizing sizing, SinkFlavour flavour, const boost::json::object& from_templates = {}) const;
  // Changes with the content of the rules' `mapping`, and not with its layout.
  std::string mapping_digest() const;
  // Says so if the rules' `mapping` is not what the index was created with.
  std::optional<std::string> unapplied_mapping(const IndexInfo& index, const std::string& writer) const;
};

// What the index's _meta says of one state that writes to it, or null.
const boost::json::value& writer_entry(const IndexInfo& index, const std::string& writer);

}  // namespace tailrace
