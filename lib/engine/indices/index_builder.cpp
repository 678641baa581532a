#include "lib/engine/indices/index_builder.hpp"

#include <fmt/format.h>

#include <boost/json/value_from.hpp>

#include "lib/base/digest.hpp"

namespace tailrace {
namespace {

using boost::json::object;

std::set<std::string> rules_in(const boost::json::value& entry) {
  std::set<std::string> fingerprints;
  const auto* rules = at_path(entry, "/rules").if_array();
  for (const auto& rule : rules != nullptr ? *rules : boost::json::array{}) fingerprints.insert(text_at(rule, ""));
  return fingerprints;
}

}  // namespace

SinkFlavour IndexBuilder::flavour(const std::stop_token& stop) {
  if (!flavour_) flavour_ = client_->identify(stop);
  return *flavour_;
}

std::optional<IndexInfo> IndexBuilder::create(const IndexSpec& spec, NewIndex index, const std::stop_token& stop) {
  const object from_templates = client_->template_for(index.is_generation ? alias_of(index.name) : index.name, stop);
  index.body = spec.body(Sizing::generous, flavour(stop), from_templates);
  index.origin = spec.rules.front()->origin.at("mapping");
  enter_as_writer(spec, member_object(member_object(index.body, "mappings"), "_meta"));
  return client_->create(std::move(index), stop);
}

void IndexBuilder::extend_mapping(const IndexSpec& spec, const IndexInfo& index, const std::stop_token& stop) {
  const std::string& name = spec.target->name;
  object mappings = object_at(index.mappings, "");
  const auto warn = [&](const std::string& problem) {
    if (warned_[name].insert(problem).second)
      health_.note(name, fmt::format("{}; `tailrace reindex {}` builds an index that fits", problem, name));
  };

  if (index.writers().is_object()) {
    object change;
    const boost::json::value body = spec.body(Sizing::generous, flavour(stop));
    if (auto missing = missing_properties(object_at(body, "/mappings/properties"), mappings); !missing.empty())
      change["properties"] = std::move(missing);
    object meta = object_at(index.mappings, "/_meta");
    enter_as_writer(spec, meta);
    if (meta != object_at(index.mappings, "/_meta")) change["_meta"] = meta;
    if (!change.empty()) {
      if (const auto refusal = client_->extend_mapping(index, change, stop))
        return warn("the sink will not add the new fields: " + *refusal);
      if (const auto extended = client_->find(index.concrete, stop)) mappings = object_at(extended->mappings, "");
    }
  }
  if (const auto unapplied = spec.unapplied_mapping(index, registry_.of(name).writer)) warn(*unapplied);
  const boost::json::value least = spec.body(Sizing::least, flavour(stop));
  for (const std::string& problem : mapping_problems(object_at(least, "/mappings/properties"), mappings)) warn(problem);
}

// A writer's name is made from the source and the rules, so that a state that was lost and begun again is still the
// same writer. If another server already writes under that name, our server's identity goes into the name too.
std::string IndexBuilder::name_writer(const IndexSpec& spec, const object& writers) {
  return registry_.update(spec.target->name, [&](IndexState& state) {
    if (!state.writer.empty()) return state.writer;
    const Rule& rule = *spec.rules.front();
    const auto name_with = [&](const std::string& server) {
      const auto identity = fmt::format("{} {} {} {} {} {}", source_address_, server, rule.database.text,
                                        rule.table.text, rule.id_prefix, rule.where);
      return sha256_hex(identity).substr(0, 16);
    };
    const auto* namesake = writers.if_contains(name_with(""));
    const auto its_server = namesake != nullptr ? text_at(*namesake, "/server") : "";
    return state.writer = name_with(its_server.empty() || its_server == server_ ? "" : server_);
  });
}

// Adds this state to the writers in `meta`, and returns its entry. The entry lists every rule that has written since
// the index was last confirmed.
object& IndexBuilder::enter_as_writer(const IndexSpec& spec, object& meta) {
  object& writers = member_object(member_object(meta, "tailrace"), "writers");
  object& entry = member_object(writers, name_writer(spec, writers));
  auto rules = rules_in(entry);
  rules.insert(spec.fingerprints.begin(), spec.fingerprints.end());
  entry["rules"] = boost::json::value_from(rules);
  entry["id_prefixes"] = boost::json::value_from(spec.id_prefixes);
  entry.emplace("mapping", spec.mapping_digest());
  if (!server_.empty()) entry["server"] = server_;
  return entry;
}

void IndexBuilder::confirm(const IndexSpec& spec, const IndexInfo& index, const std::stop_token& stop) {
  if (!index.writers().is_object()) return;
  object meta = object_at(index.mappings, "/_meta");
  enter_as_writer(spec, meta)["rules"] = boost::json::value_from(spec.fingerprints);
  if (meta != object_at(index.mappings, "/_meta")) client_->extend_mapping(index, {{"_meta", meta}}, stop);
}

bool IndexBuilder::is_leftover(const IndexInfo& index, const std::stop_token& stop) {
  return !index.aliased && index.mappings.is_object() && !index.mappings.as_object().contains("properties") &&
         client_->count(index.concrete, nullptr, stop) == 0U;
}

bool was_written_under_other_rules(const IndexInfo& index, const IndexSpec& spec, const IndexState& state) {
  if (!index.writers().is_object()) return false;
  const auto is_unknown = [&](const std::string& rule) {
    const auto knows = [&](const auto& table) { return table.second.fingerprint.find(rule) != std::string::npos; };
    return !spec.valid_fingerprints.contains(rule) && std::ranges::none_of(state.tables, knows);
  };
  const auto recorded = rules_in(writer_entry(index, state.writer));
  return std::ranges::any_of(recorded, is_unknown) || (recorded.empty() && state.tables.empty());
}

}  // namespace tailrace
