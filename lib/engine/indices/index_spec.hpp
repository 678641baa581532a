#pragma once

#include "lib/engine/routing/route_plan.hpp"
#include "lib/sink/index_client.hpp"

namespace tailrace {

// What the rules and their tables ask of one index.
struct IndexSpec {
  Target* target = nullptr;
  bool is_generation = false;
  std::vector<const Rule*> rules;
  std::vector<const Rule*> later_rules;      // These name the index too, but none of their tables has been seen yet.
  std::set<std::string> fingerprints;        // Of `rules`.
  std::set<std::string> valid_fingerprints;  // Of all rules that the config has for the index.
  boost::json::object properties;
  boost::json::object least_properties;  // An existing mapping is checked against these.
  bool always_routed = true;
  std::set<std::string> id_prefixes;

  // Adds more plans of the same target. Returns whether they need anything new from the index.
  bool add(const Layout& layout, const std::vector<const RoutePlan*>& plans, SinkFlavour flavour);

  // The body of the request that creates the index.
  boost::json::object body(Sizing sizing, SinkFlavour flavour, const boost::json::object& from_templates = {}) const;
  // Returns an error if the rules contradict each other, or need something that this kind of sink does not have.
  std::optional<SetupError> unfit_for(SinkFlavour flavour) const;
  // The digest depends on the content of the rules' `mapping`, and not on its formatting or key order.
  std::string mapping_digest() const;
  // Returns a warning if the rules' `mapping` is not the one that the index was created with.
  std::optional<std::string> unapplied_mapping(const IndexInfo& index, const std::string& writer) const;
};

// What the index's _meta says of one state that writes to it, or null.
const boost::json::value& writer_entry(const IndexInfo& index, const std::string& writer);

}  // namespace tailrace
