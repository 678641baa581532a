// Checks that the sink will accept the documents.
#include <fmt/format.h>
#include <fnmatch.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "lib/app/check/inspection.hpp"
#include "lib/engine/indices/roster.hpp"
#include "lib/sink/elastic/indices.hpp"

namespace tailrace::check {
namespace {

class SinkCheck {
 public:
  SinkCheck(Inspection& inspection, Report& report)
      : inspection_{inspection},
        client_{inspection.config.sink},
        indices_{client_.cluster()},
        stop_{inspection.stop},
        report_{report},
        product_{client_.identify(inspection.stop)} {
    report_.fine(fmt::format("{} answers{}{}", inspection.config.sink.nodes.front(),
                             product_.name.empty() ? "" : " as ", product_.name));
  }

  void product() {
    if (product_.is_too_old)
      report_.warning(product_.name + " is older than any release that tailrace supports", "use 7.17 or later");
    if (product_.name.empty()) {
      report_.warning("this role may not read the sink's version, or compare the clusters of its nodes",
                      "grant it the cluster privilege monitor");
    }
    if (client_.cluster()->is_collection()) {
      report_.warning("a serverless collection cannot be told to refresh, so tailrace waits before each sweep or count",
                      "prefer a domain if rows are deleted by TRUNCATE or by cascades");
    }
  }

  void cluster_blocks() {
    if (product_.is_serverless() || client_.cluster()->is_collection()) return;
    const auto answer = ask_if_allowed("GET", "/_cluster/settings?flat_settings=true");
    for (const std::string scope : {"persistent", "transient"}) {
      for (const char* block : {"cluster.blocks.read_only", "cluster.blocks.read_only_allow_delete"}) {
        if (text_at(answer.body, fmt::format("/{}/{}", scope, block)) != "true") continue;
        report_.problem(fmt::format("the cluster takes no writes, as it has {}", block),
                        fmt::format(R"(send PUT /_cluster/settings {{"{}": {{"{}": null}}}})", scope, block));
      }
    }
  }

  void pipeline(const Rule& rule) {
    const auto path = "/_ingest/pipeline" + path_of(rule.pipeline);
    if (rule.pipeline == "_none" || ask_if_allowed("GET", path).status != 404) return;
    report_.problem(fmt::format("{}: the sink has no ingest pipeline {}", rule.origin.at("pipeline"), rule.pipeline),
                    "correct the name, or create it with PUT " + path);
  }

  void index(const std::string& name, const std::list<RoutePlan>& plans) {
    if (!has_privileges({name}, {"read", "write", "view_index_metadata", "maintenance"})) return;
    const IndexSpec spec = spec_of(inspection_.layout, plans, product_.flavour);
    if (const auto unfit = spec.unfit_for(product_.flavour)) throw SetupError{*unfit};
    if (product_.is_serverless()) serverless(name, spec);
    if (is_family(spec.rules)) return family(name, spec, plans);
    const auto existing = indices_.find(name, stop_);
    const Names names{name, existing ? existing->concrete : generation_name(name, 1)};
    if (!existing || existing->writers().is_object()) {
      has_privileges(names, {"manage"});
    } else if (existing->uuid.empty() && !lacking_privileges(names, {"manage"}).empty()) {
      report_.warning(fmt::format("tailrace may not mark {}, and so cannot notice if it is replaced", name),
                      "grant the sink's role manage on it");
    }
    if (!existing) {
      if (can_create(name, plans)) report_.fine(name + " will be created");
      return;
    }
    if (inspection_.is_brief) {
      can_create(name, plans);
      return;
    }
    if (const auto unfit = unfit_for_writing(name, *existing)) return report_.problem(unfit->cause(), unfit->remedy());
    inspection_.indices[name] = *existing;
    report_.fine(existing->writers().is_object()
                     ? fmt::format("{} is in {}, which tailrace created", name, existing->concrete)
                     : name + " exists, and is used as it is");
    index_blocks(existing->concrete);
    mapping(name, *existing, plans);
  }

  void state_index(const std::string& name) { has_privileges({name}, {"read", "write", "manage"}); }

 private:
  using Names = std::vector<std::string>;

  // By index. Only Elasticsearch can be asked, and only with its security turned on. No answer counts as none lacking.
  std::map<std::string, Names> lacking_privileges(const Names& indices, const Names& privileges) {
    const SinkConfig& sink = inspection_.config.sink;
    if (product_.is_opensearch() || (sink.user.empty() && sink.api_key.empty())) return {};
    boost::json::object question;
    question["index"].emplace_array().push_back(boost::json::object{
        {"names", boost::json::value_from(indices)}, {"privileges", boost::json::value_from(privileges)}});
    const auto answer = ask_if_allowed("POST", "/_security/user/_has_privileges", serialize(question));
    std::map<std::string, Names> lacking;
    for (const auto& index : object_at(answer.body, "/index")) {
      for (const auto& privilege : object_at(index.value(), "")) {
        if (privilege.value() == false) lacking[index.key()].emplace_back(privilege.key());
      }
    }
    return lacking;
  }

  bool has_privileges(const Names& indices, const Names& privileges) {
    const auto lacking = lacking_privileges(indices, privileges);
    for (const auto& [index, names] : lacking) {
      report_.problem(fmt::format("the sink's role lacks a privilege on {}: {}", index, fmt::join(names, ", ")),
                      fmt::format("grant it read, write and manage on {0} and {0}-*", indices.front()));
    }
    return lacking.empty();
  }

  void family(const std::string& alias, const IndexSpec& spec, const std::list<RoutePlan>& plans) {
    const std::string example = plans.front().rule().family.value().pattern.example();
    has_privileges({alias, generation_name(alias, 1), example, generation_name(example, 1)}, {"manage"});
    const Roster roster = Roster::read(indices_, alias, false, spec.rules, stop_).value_or(Roster{});
    if (const auto unfit = roster.unfit_for_writing(alias); unfit && !inspection_.is_brief)
      return report_.problem(unfit->cause(), unfit->remedy());
    if (can_create(example, plans))
      report_.fine(
          fmt::format("{} is a family, with {} members so far", alias, roster.members.size() + roster.ignored.size()));
    if (inspection_.is_brief) return;
    for (const auto& [member, listed] : roster.members) {
      index_blocks(listed.concrete);
      if (const auto index = indices_.find(listed.concrete, stop_)) mapping(alias, *index, plans);
    }
  }

  void serverless(const std::string& name, const IndexSpec& spec) {
    const boost::json::value sent = spec.body(Sizing::generous, product_.flavour);
    const boost::json::value needed = spec.body(Sizing::generous, SinkFlavour::elasticsearch);
    for (const auto& setting : object_at(needed, "/settings")) {
      if (object_at(sent, "/settings").contains(setting.key())) continue;
      report_.warning(fmt::format("{} may need {} = {}, which Elasticsearch Serverless does not let anyone set", name,
                                  std::string{setting.key()}, serialize(setting.value())),
                      "embed less, or expect a dead letter for each document that is over the limit");
    }
  }

  // Returns the name of the template that applies to this index, if it allows only data streams.
  std::string data_stream_template(const std::string& index) {
    const auto answer =
        ask_if_allowed("GET", "/_index_template?filter_path=" +
                                  percent_encode("*.name,*.index_template.index_patterns,*.index_template.priority,"
                                                 "*.index_template.data_stream"));
    const auto* templates = at_path(answer.body, "/index_templates").if_array();
    const auto matches = [&](const auto& pattern) {
      return fnmatch(text_at(pattern, "").c_str(), index.c_str(), 0) == 0;
    };
    std::map<int64_t, std::string> by_priority;
    for (const auto& entry : templates != nullptr ? *templates : boost::json::array{}) {
      const auto* patterns = at_path(entry, "/index_template/index_patterns").if_array();
      const auto* priority = at_path(entry, "/index_template/priority").if_int64();
      if (patterns == nullptr || std::ranges::none_of(*patterns, matches)) continue;
      const bool makes_streams = at_path(entry, "/index_template/data_stream").is_object();
      by_priority[priority != nullptr ? *priority : 0] = makes_streams ? text_at(entry, "/name") : "";
    }
    return by_priority.empty() ? "" : by_priority.rbegin()->second;
  }

  // A role that is enough for syncing may be denied these requests, which is not a problem.
  SinkClient::Answer ask_if_allowed(const char* method, const std::string& path, std::string_view body = {}) try {
    return client_.ask(method, path, body, stop_);
  } catch (const Outage&) {
    return {};
  }

  boost::json::value body_for(const std::list<RoutePlan>& plans, Sizing sizing) const {
    return spec_of(inspection_.layout, plans, product_.flavour).body(sizing, product_.flavour);
  }

  // The sink validates the body of a simulated template as it would that of an index.
  bool can_create(const std::string& name, const std::list<RoutePlan>& plans) {
    if (const auto culprit = data_stream_template(generation_name(name, 1)); !culprit.empty()) {
      report_.problem(
          fmt::format("the template {} allows only a data stream under the name {}", culprit, generation_name(name, 1)),
          "give the rule another `index`, which no template makes a data stream");
      return false;
    }
    const auto own = std::ranges::find_if(plans, [](const RoutePlan& plan) { return !plan.rule().mapping.empty(); });
    const boost::json::object simulated{{"index_patterns", generation_name(name, 1)},
                                        {"priority", INT32_MAX},
                                        {"template", body_for(plans, Sizing::generous)}};
    if (own != plans.end()) {
      const auto answer = ask_if_allowed("POST", "/_index_template/_simulate", serialize(simulated));
      if (answer.status == 400 && !answer.error_type().empty()) {
        report_.problem(fmt::format("{}: the sink will not create the index {}: {}", own->rule().origin.at("mapping"),
                                    name, answer.refusal),
                        "correct the rule's mapping");
        return false;
      }
    }
    return true;
  }

  void index_blocks(const std::string& index) {
    const auto answer = ask_if_allowed("GET", path_of(index, "/_settings?flat_settings=true&expand_wildcards=all"));
    const auto has = [&](std::string_view setting) {
      return std::ranges::any_of(object_at(answer.body, ""), [&](const auto& entry) {
        return text_at(entry.value(), fmt::format("/settings/{}", setting)) == "true";
      });
    };
    if (has("index.verified_before_close")) {
      report_.problem(index + " is closed", "send POST " + path_of(index, "/_open"));
    }
    for (const char* block : {"write", "read", "read_only", "read_only_allow_delete"}) {
      const auto setting = fmt::format("index.blocks.{}", block);
      if (!has(setting)) continue;
      report_.problem(fmt::format("{} is blocked by {}", index, setting),
                      fmt::format(R"(see that no disk is full, and send PUT {} {{"{}": null}})",
                                  path_of(index, "/_settings"), setting));
    }
  }

  void mapping(const std::string& name, const IndexInfo& index, const std::list<RoutePlan>& plans) {
    const auto remedy = fmt::format("run `tailrace reindex {}`, which builds an index that fits", name);
    const IndexSpec spec = spec_of(inspection_.layout, plans, product_.flavour);
    for (const std::string& problem : mapping_misfits(spec, index, product_.flavour)) {
      report_.problem(fmt::format("{}: {}", plans.front().rule().family ? index.concrete : name, problem),
                      "change the mapping or the rule, or " + remedy);
    }
    const auto unrouted = [](const RoutePlan& plan) { return !plan.document().always_routed(); };
    if (at_path(index.mappings, "/_routing/required") == true && std::ranges::any_of(plans, unrouted)) {
      report_.problem(name + " requires a routing, which not every document has",
                      "set `routing` to a NOT NULL column in its rules, or " + remedy);
    }
  }

  Inspection& inspection_;
  SinkClient client_;
  ElasticIndices indices_;
  const std::stop_token& stop_;
  Report& report_;
  const Product product_;
};

void check_sink_file(const std::filesystem::path& file, Report& report) {
  std::error_code ignored;
  if (can_write(file) && is_directory(file.parent_path(), ignored) && !is_directory(file, ignored)) {
    report.fine("bulk lines go to " + file.string());
  } else {
    report.problem(file.string() + " cannot be written", "name a file in a folder that this user may write");
  }
}

}  // namespace

IndexSpec spec_of(const Layout& layout, const std::list<RoutePlan>& plans, SinkFlavour flavour) {
  std::vector<const RoutePlan*> pointers;
  for (const RoutePlan& plan : plans) pointers.push_back(&plan);
  IndexSpec spec;
  spec.add(layout, pointers, flavour);
  return spec;
}

std::vector<std::string> mapping_misfits(const IndexSpec& spec, const IndexInfo& index, SinkFlavour flavour) {
  boost::json::object mappings = object_at(index.mappings, "");
  // `sync` adds fields only to an index that tailrace created.
  if (index.writers().is_object()) {
    const boost::json::value wanted = spec.body(Sizing::generous, flavour);
    auto properties = object_at(index.mappings, "/properties");
    merge_properties(properties, missing_properties(object_at(wanted, "/mappings/properties"), mappings));
    mappings["properties"] = std::move(properties);
  }
  const boost::json::value least = spec.body(Sizing::least, flavour);
  return mapping_problems(object_at(least, "/mappings/properties"), mappings);
}

void check_sink(Inspection& inspection, Report& report) {
  const SinkConfig& sink = inspection.config.sink;
  if (!sink.file.empty()) return check_sink_file(sink.file, report);
  if (sink.nodes.empty()) return report.problem("there is no sink", "set url under [sink], or give --sink");
  SinkCheck check{inspection, report};
  inspection.sink_answers = true;
  check.product();
  check.cluster_blocks();
  if (!inspection.config.state.index.empty()) check.state_index(inspection.config.state.index);
  for (const Rule& rule : inspection.config.rules) {
    if (!rule.pipeline.empty()) check.pipeline(rule);
  }
  for (const auto& entry : inspection.plans) report.attempt([&] { check.index(entry.first, entry.second); });
}

}  // namespace tailrace::check
