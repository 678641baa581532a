#include "lib/engine/indices/index_spec.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include "lib/base/digest.hpp"
#include "lib/document/fingerprint.hpp"

namespace tailrace {
namespace {

// Collects a line "path=value" for each leaf, so that the order of keys does not matter.
void collect_leaves(const boost::json::value& value, const std::string& path, std::set<std::string>& leaves) {
  if (!value.is_object()) {
    leaves.insert(path + "=" + boost::json::serialize(value));
    return;
  }
  for (const auto& member : value.get_object())
    collect_leaves(member.value(), path + boost::json::serialize(member.key()), leaves);
}

// Only the types are compared, because the sink leaves out a parameter that has its default.
std::optional<std::string> unapplied_type(const Field& field, const boost::json::value& mappings) {
  if (field.mapping.empty()) return std::nullopt;
  const std::string& name = field.as.empty() ? field.column : field.as;
  const auto wanted = text_at(boost::json::parse(field.mapping, {}, {.max_depth = 200}), "/type");
  const auto found = text_at(mappings, "/properties/" + boost::replace_all_copy(name, ".", "/properties/") + "/type");
  if (wanted.empty() || found.empty() || wanted == found) return std::nullopt;
  return fmt::format("the rule maps {} as {}, and the index has it as {}", name, wanted, found);
}

}  // namespace

bool IndexSpec::add(const Layout& layout, const std::vector<const RoutePlan*>& plans, SinkFlavour flavour) {
  const boost::json::object least_before = least_properties;
  const size_t count_before = id_prefixes.size() + fingerprints.size();
  target = plans.front()->route().target;
  is_generation = layout.is_generation(target->name);
  for (const RoutePlan* plan : plans) {
    if (std::ranges::count(rules, &plan->rule()) == 0) {
      rules.push_back(&plan->rule());
      fingerprints.insert(fingerprint(plan->rule(), layout.timezone()));
    }
    merge_properties(properties, plan->properties(flavour, Sizing::generous));
    merge_properties(least_properties, plan->properties(flavour, Sizing::least));
    always_routed &= plan->document().always_routed();
    id_prefixes.insert(plan->document().id_prefix());
  }
  later_rules = layout.rules_of(target->name);
  for (const Rule* rule : later_rules) valid_fingerprints.insert(fingerprint(*rule, layout.timezone()));
  std::erase_if(later_rules,
                [&](const Rule* rule) { return rule->index.empty() || std::ranges::count(rules, rule) > 0; });
  return least_properties != least_before || id_prefixes.size() + fingerprints.size() != count_before;
}

boost::json::object IndexSpec::body(Sizing sizing, SinkFlavour flavour,
                                    const boost::json::object& from_templates) const {
  return create_index_body(sizing == Sizing::least ? least_properties : properties, rules,
                           always_routed && later_rules.empty(), flavour, later_rules, from_templates);
}

std::optional<SetupError> IndexSpec::unfit_for(SinkFlavour flavour) const {
  const auto age_of = [](const Rule* rule) {
    return rule->family ? std::optional{rule->family->ignore_older} : std::nullopt;
  };
  for (const auto* some : {&rules, &later_rules}) {
    for (const Rule* rule : *some) {
      if (age_of(rule) == age_of(rules.front())) continue;
      return SetupError{fmt::format("{}: this rule and the one at {} both write to {}, but not as the same family",
                                    rule->origin.at("index"), rules.front()->origin.at(), target->name),
                        "give both an alias and the same ignore_older, or give one of them another name"};
    }
  }
  if (flavour != SinkFlavour::elasticsearch_serverless) return std::nullopt;
  for (const auto* some : {&rules, &later_rules}) {
    for (const Rule* rule : *some) {
      if (rule->join) {
        return SetupError{rule->origin.at("join") + ": Elasticsearch Serverless has no join fields",
                          "embed the related rows instead"};
      }
      if (!rule->routing.empty()) {
        return SetupError{rule->origin.at("routing") + ": Elasticsearch Serverless has no custom routing",
                          "remove the rule's `routing`"};
      }
    }
  }
  return std::nullopt;
}

std::string IndexSpec::mapping_digest() const {
  std::set<std::string> leaves;
  for (const auto* some : {&rules, &later_rules}) {
    for (const Rule* rule : *some) {
      if (!rule->mapping.empty()) collect_leaves(boost::json::parse(rule->mapping, {}, {.max_depth = 200}), "", leaves);
    }
  }
  return sha256_hex(fmt::to_string(fmt::join(leaves, "\n"))).substr(0, 16);
}

std::optional<std::string> IndexSpec::unapplied_mapping(const IndexInfo& index, const std::string& writer) const {
  for (const Rule* rule : rules) {
    std::vector<Field> fields = rule->fields;
    fields.insert(fields.end(), rule->computed.begin(), rule->computed.end());
    for (const Field& field : fields) {
      // A mapping file takes priority over a field's own mapping.
      if (auto unapplied = rule->mapping.empty() ? unapplied_type(field, index.mappings) : std::nullopt)
        return unapplied;
    }
  }
  if (!index.writers().is_object()) {
    if (mapping_digest() == IndexSpec{}.mapping_digest()) return std::nullopt;
    return "tailrace did not create the index, so the rule's `mapping` was not applied to it";
  }
  const auto recorded = text_at(writer_entry(index, writer), "/mapping");
  if (recorded.empty() || recorded == mapping_digest()) return std::nullopt;
  return fmt::format("the rule's `mapping` has changed since {} was created",
                     is_family(rules) ? "a member" : index.concrete);
}

const boost::json::value& writer_entry(const IndexInfo& index, const std::string& writer) {
  return at_path(index.writers(), "/" + writer);
}

}  // namespace tailrace
