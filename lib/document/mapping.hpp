// Makes mappings that accept every value of their columns. "Properties" are the content of a mapping's `properties`.
#pragma once

#include <boost/json/object.hpp>
#include <span>
#include <string>
#include <vector>

#include "lib/document/object_plan.hpp"

namespace tailrace {

// The sinks differ in their types for vectors and points, and in the settings that they take.
enum class SinkFlavour {
  elasticsearch,             // From 8.11.
  elasticsearch_serverless,  // Takes few settings, no routing and no join field.
  elasticsearch_old,         // From 8.2. Stores vectors, for scripts to score.
  elasticsearch_oldest,      // Reads GeoJSON only as a shape.
  opensearch_knn,
  opensearch,
};

enum class Sizing {
  generous,  // To create an index: `long` for any integer, `text` for any text.
  least,     // To check one: `integer` is enough for an INT, and `keyword` for a short VARCHAR.
};

// The properties of the plan's members, without its embeds.
boost::json::object properties(const ObjectPlan& plan, SinkFlavour flavour, Sizing sizing = Sizing::generous);

// The mapping of the field of an embed that has `pluck`. It is empty if the plan lacks that computed field.
boost::json::object plucked_mapping(const ObjectPlan& plan, SinkFlavour flavour, Sizing sizing = Sizing::generous);

// Adds the properties of another table of the same index. If the two differ on a field, it gets a type that takes both.
void merge_properties(boost::json::object& into, const boost::json::object& more);

// Merges `over` into `base`, both bodies that create an index. Settings come out flat, as in "index.number_of_shards".
void overlay_body(boost::json::object& base, boost::json::object over);

// Returns the body that creates the index of these rules. It has three layers: first the properties with the rules'
// join field and the settings that they need, then what index templates give, and on top each rule's `mapping`. Set
// `require_routing` only if every plan is always_routed(). The fields of `later` rules are not known yet, so it takes
// from those rules only what cannot be added to an index afterwards.
boost::json::object create_index_body(boost::json::object properties, std::span<const Rule* const> rules,
                                      bool require_routing = false, SinkFlavour flavour = SinkFlavour::opensearch,
                                      std::span<const Rule* const> later = {},
                                      const boost::json::object& from_templates = {});

// For the next two, `wanted` is properties, ideally from create_index_body, and `existing` is an index's `mappings`.

// Returns a sentence for each way in which the index may refuse documents that fit `wanted`. Make `wanted` with
// Sizing::least, or types that are narrow but sufficient are reported too.
std::vector<std::string> mapping_problems(const boost::json::object& wanted, const boost::json::object& existing);

// The properties for a PUT _mapping that adds what the index lacks and changes nothing. Empty if nothing is missing.
boost::json::object missing_properties(const boost::json::object& wanted, const boost::json::object& existing);

}  // namespace tailrace
