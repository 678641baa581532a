// The body that creates an index takes priority over templates, so our generated mapping would override them. To
// prevent that, we ask what the templates give, and merge it over that mapping ourselves.
#include <fnmatch.h>

#include <map>
#include <mutex>

#include "lib/base/log.hpp"
#include "lib/model/index_state.hpp"
#include "lib/sink/elastic/indices.hpp"

namespace tailrace {
namespace {

// The cluster has no way to simulate legacy templates. All that match apply, the one with the highest order last.
boost::json::object merge_legacy_templates(const boost::json::object& templates, const std::string& index) {
  const auto matches = [&](const boost::json::value& pattern) {
    return fnmatch(text_at(pattern, "").c_str(), index.c_str(), 0) == 0;
  };
  std::multimap<int64_t, boost::json::object> matching;
  for (const auto& entry : templates) {
    const auto* patterns = at_path(entry.value(), "/index_patterns").if_array();
    const auto* order = at_path(entry.value(), "/order").if_int64();
    if (patterns == nullptr || std::ranges::none_of(*patterns, matches)) continue;
    boost::json::object& body = matching.emplace(order != nullptr ? *order : 0, boost::json::object{})->second;
    for (const char* part : {"/mappings", "/settings", "/aliases"}) body[part + 1] = object_at(entry.value(), part);
  }
  boost::json::object merged;
  for (const auto& [order, body] : matching) overlay_body(merged, body);
  return merged;
}

// A simulation also shows where the cluster would put the shards. Serverless does not let a request say that.
void drop_placement(boost::json::object& body) {
  auto& settings = member_object(member_object(body, "settings"), "index");
  for (const char* name : {"routing", "number_of_shards", "number_of_replicas", "auto_expand_replicas"})
    settings.erase(name);
}

}  // namespace

boost::json::object ElasticIndices::template_for(const std::string& alias, const std::stop_token& stop) {
  const auto ask = [&](const char* method, const std::string& path) {
    auto answer = client_.ask_if_allowed(method, path, {}, stop);
    static std::once_flag warned;
    if (answer.status == 403) {
      std::call_once(warned, [] {
        log::warning(
            "this role may not read index templates, so the generated mapping overrides any that match; grant it "
            "manage_index_templates, or put their fields into the rule's mapping");
      });
    }
    return answer.status == 200 ? std::move(answer.body) : boost::json::value{};
  };
  // A collection cannot simulate templates, and neither kind of serverless cluster has legacy ones.
  if (client_.cluster()->is_collection()) return {};
  // A template may be written for the concrete name or for the alias.
  const std::array names{generation_name(alias, 1), alias};
  for (const std::string& name : names) {
    const auto simulated = ask("POST", "/_index_template/_simulate_index" + path_of(name));
    auto body = object_at(simulated, "/template");
    if (body.empty()) continue;
    if (product_.is_serverless()) drop_placement(body);
    return body;
  }
  if (product_.is_serverless()) return {};
  const auto legacy = ask("GET", "/_template");
  for (const std::string& name : names) {
    if (auto body = merge_legacy_templates(object_at(legacy, ""), name); !body.empty()) return body;
  }
  return {};
}

}  // namespace tailrace
