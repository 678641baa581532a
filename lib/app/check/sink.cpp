// Checks that the sink will accept the documents.
#include <fmt/core.h>

#include <boost/json/serialize.hpp>

#include "lib/app/check/inspection.hpp"
#include "lib/sink/elastic/indices.hpp"

namespace tailrace::check {
namespace {

class SinkCheck {
 public:
  SinkCheck(Inspection& inspection, Report& report)
      : inspection_{inspection},
        client_{inspection.config.sink},
        indices_{inspection.config.sink},
        stop_{inspection.stop},
        report_{report},
        product_{client_.identify(inspection.stop)} {
    report_.fine(fmt::format("{} answers{}{}", inspection.config.sink.nodes.front(),
                             product_.name.empty() ? "" : " as ", product_.name));
  }

  void cluster_blocks() {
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
    const auto existing = indices_.find(name, stop_);
    if (!existing) return creation(name, plans);
    if (const auto unfit = unfit_for_writing(name, *existing)) return report_.problem(unfit->cause(), unfit->remedy());
    inspection_.indices[name] = *existing;
    report_.fine(existing->writers().is_object()
                     ? fmt::format("{} is in {}, which tailrace created", name, existing->concrete)
                     : name + " exists, and is used as it is");
    index_blocks(existing->concrete);
    mapping(name, *existing, plans);
  }

 private:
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
  void creation(const std::string& name, const std::list<RoutePlan>& plans) {
    const auto own = std::ranges::find_if(plans, [](const RoutePlan& plan) { return !plan.rule().mapping.empty(); });
    const boost::json::object simulated{{"index_patterns", generation_name(name, 1)},
                                        {"priority", INT32_MAX},
                                        {"template", body_for(plans, Sizing::generous)}};
    if (own != plans.end()) {
      const auto answer = ask_if_allowed("POST", "/_index_template/_simulate", serialize(simulated));
      if (answer.status == 400 && !answer.error_type().empty()) {
        return report_.problem(fmt::format("{}: the sink will not create the index {}: {}",
                                           own->rule().origin.at("mapping"), name, answer.refusal),
                               "correct the rule's mapping");
      }
    }
    report_.fine(name + " will be created");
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
    boost::json::object mappings = object_at(index.mappings, "");
    if (index.writers().is_object()) {
      // `sync` adds any missing fields to an index that tailrace created.
      const auto wanted = body_for(plans, Sizing::generous);
      auto properties = object_at(index.mappings, "/properties");
      merge_properties(properties, missing_properties(object_at(wanted, "/mappings/properties"), mappings));
      mappings["properties"] = std::move(properties);
    }
    const auto least = body_for(plans, Sizing::least);
    for (const std::string& problem : mapping_problems(object_at(least, "/mappings/properties"), mappings)) {
      report_.problem(fmt::format("{}: {}", name, problem), "change the mapping or the rule, or " + remedy);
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
  const SinkClient::Product product_;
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

void check_sink(Inspection& inspection, Report& report) {
  const SinkConfig& sink = inspection.config.sink;
  if (!sink.file.empty()) return check_sink_file(sink.file, report);
  if (sink.nodes.empty()) return report.problem("there is no sink", "set url under [sink], or give --sink");
  SinkCheck check{inspection, report};
  inspection.sink_answers = true;
  check.cluster_blocks();
  for (const Rule& rule : inspection.config.rules) {
    if (!rule.pipeline.empty()) check.pipeline(rule);
  }
  for (const auto& entry : inspection.plans) report.attempt([&] { check.index(entry.first, entry.second); });
}

}  // namespace tailrace::check
