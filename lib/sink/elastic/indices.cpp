#include "lib/sink/elastic/indices.hpp"

#include <boost/json/serialize.hpp>

#include <random>

#include "lib/base/log.hpp"
#include "lib/model/index_state.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::serialize;

object add_alias(const std::string& index, std::string_view alias, object definition) {
  definition["index"] = index;
  definition["alias"] = alias;
  return {{"add", std::move(definition)}};
}

object remove_alias(const std::string& index, std::string_view alias) {
  return {{"remove", {{"index", index}, {"alias", alias}}}};
}

object remove_index(const std::string& index) { return {{"remove_index", object{{"index", index}}}}; }

object write_alias() { return {{"is_write_index", true}}; }

// Turns off a generation's refreshes and aliases, because nobody should search it while it fills. What promote() has to
// restore is kept in the index's _meta, so a crash loses nothing.
void hide_until_promoted(object& body, bool can_refresh) {
  object& meta = member_object(member_object(member_object(body, "mappings"), "_meta"), "tailrace");
  if (can_refresh)
    meta["refresh_interval"] = std::exchange(member_object(body, "settings")["index.refresh_interval"], "-1");
  meta["aliases"] = std::exchange(member_object(body, "aliases"), {});
}

// The name is part of it, because a mark is copied along with a mapping.
std::string uuid_of(std::string_view concrete, const boost::json::value& index) {
  if (auto uuid = text_at(index, "/settings/index/uuid"); !uuid.empty()) return uuid;
  const auto mark = text_at(index, "/mappings/_meta/tailrace/mark");
  return mark.empty() ? "" : fmt::format("{}/{}", concrete, mark);
}

// Whether the body itself is at fault. The exceptions depend on the cluster's state, and may be temporary.
bool refuses_body(const JsonClient::Answer& answer) {
  const auto type = answer.error_type();
  return answer.status == 400 && type != "resource_already_exists_exception" &&
         type != "invalid_alias_name_exception" && answer.refusal.find("shards open") == std::string::npos;
}

}  // namespace

std::optional<IndexInfo> ElasticIndices::find(const std::string& name, const std::stop_token& stop) {
  const auto answer = client_.ask("GET", path_of(name, "?expand_wildcards=all"), {}, stop);
  if (answer.error_type() == "index_not_found_exception") return std::nullopt;
  IndexInfo info;
  for (const auto& [concrete, index] : object_at(answer.expect_success("look up the index " + name), "")) {
    const object& aliases = object_at(index, "/aliases");
    const auto* alias = aliases.if_contains(name);
    if (info.members.empty() || (alias != nullptr && at_path(*alias, "/is_write_index") == true)) {
      info.concrete = concrete;
      info.uuid = uuid_of(concrete, index);
      info.mappings = at_path(index, "/mappings");
      info.settings = at_path(index, "/settings");
    }
    info.members.emplace_back(concrete);
    info.aliases.insert(aliases.begin(), aliases.end());
    info.is_data_stream |= concrete != name && !text_at(index, "/data_stream").empty();
  }
  if (info.members.empty()) return std::nullopt;
  info.aliased = info.concrete != name;
  return info;
}

std::optional<std::vector<IndexInfo>> ElasticIndices::behind(const std::string& alias, const std::stop_token& stop) {
  const auto filter =
      percent_encode("*.aliases,*.settings.index.uuid,*.settings.index.provided_name,*.mappings._meta,error");
  const auto answer = client_.ask("GET", path_of(alias, "?expand_wildcards=all&filter_path=" + filter), {}, stop);
  std::vector<IndexInfo> indices;
  if (answer.error_type() == "index_not_found_exception") return indices;
  for (const auto& [concrete, index] : object_at(answer.expect_success("list the indices of " + alias), "")) {
    IndexInfo& info = indices.emplace_back(IndexInfo{.concrete = concrete, .uuid = uuid_of(concrete, index)});
    info.mappings = at_path(index, "/mappings");
    info.aliases = object_at(index, "/aliases");
  }
  return indices;
}

std::optional<IndexInfo> ElasticIndices::create(NewIndex index, const std::stop_token& stop) {
  const std::string& name = index.name;
  const std::string concrete = index.is_generation ? name : next_generation(name, stop);
  if (index.is_generation) {
    // It would take too long to turn the refreshes of a thousand members on again.
    hide_until_promoted(index.body, !client_.cluster()->is_collection() && index.spanning.empty());
  } else if (!index.replaces_index) {
    member_object(index.body, "aliases")[name] = write_alias();
  }
  for (const std::string& alias : index.spanning) member_object(member_object(index.body, "aliases"), alias);
  const auto answer = client_.ask("PUT", path_of(concrete), serialize(index.body), stop);
  if (refuses_body(answer)) {
    throw SetupError{
        fmt::format("{}: the sink will not create the index {}: {}", index.origin, concrete, answer.refusal),
        "correct the rule's mapping, or what the sink names"};
  }
  answer.expect_success("create the index " + concrete);
  if (index.replaces_index)
    post_aliases({add_alias(concrete, name, write_alias()), remove_index(name)}, "restore the alias " + name, stop);
  log::info("created the index {}{}", concrete, index.is_generation ? "" : " behind the alias " + name);

  auto created = find(name, stop);
  if (!created) throw Outage{fmt::format("the index {} vanished as soon as it was created", name)};
  for (const std::string& alias : index.is_generation ? index.spanning : std::vector<std::string>{})
    created->aliases.erase(alias);
  if (index.is_generation && !created->aliases.empty()) {
    // A template has added these.
    array actions;
    for (const auto& alias : created->aliases) actions.push_back(remove_alias(concrete, alias.key()));
    post_aliases(std::move(actions), "take its aliases off " + concrete, stop);
  }
  return created;
}

std::optional<std::string> ElasticIndices::extend_mapping(const IndexInfo& index, const object& change,
                                                          const std::stop_token& stop) {
  const auto answer = client_.ask("PUT", path_of(index.concrete, "/_mapping"), serialize(change), stop);
  if (answer.status == 400) return answer.refusal;
  answer.expect_success("extend the mapping of " + index.concrete);
  return std::nullopt;
}

IndexInfo ElasticIndices::mark(IndexInfo index, const std::stop_token& stop) {
  std::random_device random;
  const auto mark = fmt::format("{:08x}{:08x}", random(), random());
  object mappings = object_at(index.mappings, "");
  object& meta = member_object(mappings, "_meta");
  member_object(meta, "tailrace")["mark"] = mark;
  const auto answer =
      client_.ask_if_allowed("PUT", path_of(index.concrete, "/_mapping"), serialize(object{{"_meta", meta}}), stop);
  // A role that may not change the mapping has to go by the name alone.
  index.uuid = index.concrete;
  if (answer.status == 403) return index;
  answer.expect_success("mark the index " + index.concrete);
  index.uuid += "/" + mark;
  index.mappings = std::move(mappings);
  return index;
}

// Release 0.1 set search.idle.after during one-shot commands, and a crash could leave it set. It wrote "0micros", which
// no person would, so a user's own setting is left alone.
void ElasticIndices::clean_up(const IndexInfo& index, const std::stop_token& stop) try {
  if (text_at(index.settings, "/index/search/idle/after") != "0micros") return;
  client_.ask("PUT", path_of(index.concrete, "/_settings"), R"({"search.idle.after":null})", stop)
      .expect_success("reset search.idle.after on " + index.concrete);
} catch (const Outage& outage) {
  // The setting only delays searches, and the next check of the index tries again.
  log::debug("{}", outage.what());
}

std::string ElasticIndices::next_generation(const std::string& alias, const std::stop_token& stop) {
  const auto answer = client_.ask("GET", path_of(alias + "-", "*/_alias?expand_wildcards=all"), {}, stop);
  unsigned highest = 0;
  for (const auto& [name, index] : object_at(answer.expect_success("list the generations of " + alias), "")) {
    highest = std::max(highest, generation_number(alias, name));
    // The generations of a family are aliases.
    for (const auto& each : object_at(index, "/aliases"))
      highest = std::max(highest, generation_number(alias, each.key()));
  }
  return generation_name(alias, highest + 1);
}

// A generation that was live before may have been given another interval since, which it keeps.
void ElasticIndices::turn_refreshes_on(const IndexInfo& generation, const std::stop_token& stop) {
  const std::string& name = generation.concrete;
  const auto* interval = object_at(generation.mappings, "/_meta/tailrace").if_contains("refresh_interval");
  if (interval != nullptr && text_at(generation.settings, "/index/refresh_interval") == "-1") {
    client_.ask("PUT", path_of(name, "/_settings"), serialize(object{{"refresh_interval", *interval}}), stop)
        .expect_success("turn refreshes on");
  }
  if (!refresh(name, stop)) throw Outage{name + " has vanished"};
}

void ElasticIndices::change_aliases(const std::vector<AliasChange>& changes, const std::stop_token& stop) {
  using Kind = AliasChange::Kind;
  array actions;
  for (const auto& [kind, index, alias, definition] : changes) {
    actions.push_back(kind == Kind::add      ? add_alias(index, alias, definition)
                      : kind == Kind::remove ? remove_alias(index, alias)
                                             : remove_index(index));
  }
  if (!actions.empty()) post_aliases(std::move(actions), "change the aliases", stop);
}

void ElasticIndices::promote(const IndexInfo& generation, const std::optional<IndexInfo>& old,
                             const std::stop_token& stop) {
  const std::string& name = generation.concrete;
  const std::string alias = alias_of(name);
  turn_refreshes_on(generation, stop);
  if (old && old->concrete == name) return;

  // What the config declares wins over what the old index has.
  object aliases = object_at(generation.mappings, "/_meta/tailrace/aliases");
  array actions;
  if (old) aliases.insert(old->aliases.begin(), old->aliases.end());
  if (old && !old->aliased) actions.push_back(remove_index(alias));
  for (const std::string& member : old && old->aliased ? old->members : std::vector<std::string>{}) {
    if (member == name) continue;
    const IndexInfo index = find(member, stop).value_or(IndexInfo{});
    for (const auto& each : index.aliases) actions.push_back(remove_alias(member, each.key()));
  }
  member_object(aliases, alias)["is_write_index"] = true;
  for (const auto& each : aliases) actions.push_back(add_alias(name, each.key(), object_at(each.value(), "")));
  post_aliases(std::move(actions), "move the alias " + alias, stop);
}

void ElasticIndices::remove(const std::string& concrete, const std::stop_token& stop) {
  const auto answer = client_.ask("DELETE", path_of(concrete), {}, stop);
  if (answer.status != 404) answer.expect_success("delete " + concrete);
}

void ElasticIndices::post_aliases(array actions, const std::string& what, const std::stop_token& stop) {
  client_.ask("POST", "/_aliases", serialize(object{{"actions", std::move(actions)}}), stop).expect_success(what);
}

}  // namespace tailrace
