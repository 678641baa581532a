#include "lib/engine/indices.hpp"

#include <fmt/format.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <charconv>

#include "lib/base/digest.hpp"
#include "lib/base/log.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::serialize;

constexpr auto kGuardEvery = 5s;
constexpr size_t kGuardedAtOnce = 20;
// Spelled as no person would, so that the run after a crash knows it for ours.
constexpr auto kIdleAtOnce = "0micros";

object& member_object(object& parent, std::string_view key) {
  auto& member = parent[key];
  return member.is_object() ? member.as_object() : member.emplace_object();
}

// However the user's settings spell it.
boost::json::value take_refresh_interval(object& settings) {
  boost::json::value interval;
  for (object* holder : {&member_object(settings, "index"), &settings}) {
    for (const char* key : {"refresh_interval", "index.refresh_interval"}) {
      if (const auto* found = holder->if_contains(key)) interval = *found;
      holder->erase(key);
    }
  }
  return interval;
}

object add_alias(const std::string& index, const std::string& alias) {
  return {{"add", {{"index", index}, {"alias", alias}, {"is_write_index", true}}}};
}

object remove_index(const std::string& index) { return {{"remove_index", object{{"index", index}}}}; }

}  // namespace

void Indices::prepare(const Layout& layout, const std::vector<const RoutePlan*>& plans, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  if (!flavour_) flavour_ = client_.identify(stop).flavour;
  const std::string& name = plans.front()->route().target->name;
  Wanted& kept = wanted_[name];
  Wanted wanted = kept;
  wanted.target = plans.front()->route().target;
  wanted.is_generation = layout.is_generation(name);
  for (const RoutePlan* plan : plans) {
    if (std::ranges::count(wanted.rules, &plan->rule()) == 0) wanted.rules.push_back(&plan->rule());
    merge_properties(wanted.properties, plan->properties(*flavour_, Sizing::generous));
    merge_properties(wanted.least_properties, plan->properties(*flavour_, Sizing::least));
    wanted.always_routed &= plan->document().always_routed();
    wanted.id_prefixes.insert(plan->document().id_prefix());
  }
  wanted.later_rules = layout.rules_of(name);
  std::erase_if(wanted.later_rules,
                [&](const Rule* rule) { return rule->index.empty() || std::ranges::count(wanted.rules, rule) > 0; });
  if (kept.target != nullptr && wanted.least_properties == kept.least_properties &&
      wanted.id_prefixes == kept.id_prefixes) {
    return;
  }
  ensure(wanted, stop);
  kept = std::move(wanted);
}

object Indices::body_for(const Wanted& wanted, const object& properties) const {
  return create_index_body(properties, wanted.rules, wanted.always_routed && wanted.later_rules.empty(), *flavour_,
                           wanted.later_rules);
}

void Indices::set_server(std::string identity) {
  const std::scoped_lock lock{mutex_};
  server_ = std::move(identity);
}

bool Indices::created(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  return wanted_.contains(target) && wanted_.at(target).created;
}

void Indices::ensure(Wanted& wanted, const std::stop_token& stop) {
  const std::string& name = wanted.target->name;
  const IndexState before = books_.roster.of(name);
  auto index = client_.find_index(name, stop);
  const bool alias_was_replaced = index && !index->aliased && !before.uuid.empty() && before.concrete != name;
  const bool creates = !index || (alias_was_replaced && is_bare(*index, stop));
  if (creates) {
    create(wanted, index.has_value(), stop);
    index = client_.find_index(name, stop);
    if (!index) throw Outage{fmt::format("the index {} vanished as soon as it was created", name)};
  }
  extend_mapping(wanted, *index, stop);
  wanted.target->is_alias = index->aliased;
  const bool is_another = index->uuid != before.uuid;
  if (is_another) wanted.created = creates;
  pace_refreshes(wanted, *index, stop);
  if (!is_another) return;

  if (!before.uuid.empty() && !before.tables.empty()) {
    const auto reason = creates ? "the index had vanished, and is created again" : "another index has taken its name";
    books_.queue({.kind = creates ? Job::Kind::backfill : Job::Kind::reconcile,
                  .target = name,
                  .reason = reason,
                  .tables = books_.roster.tables_of(name),
                  .sweep = !creates});
  }
  books_.roster.update(name, [&](IndexState& state) {
    state.concrete = index->concrete;
    state.uuid = index->uuid;
    if (creates) state.drift.clear();
  });
}

// What a versioned delete leaves where the alias was: no mapping, and so no document.
bool Indices::is_bare(const SinkClient::Index& index, const std::stop_token& stop) {
  if (!index.mappings.is_object() || index.mappings.as_object().contains("properties")) return false;
  client_.ask("POST", path_of(index.concrete, "/_refresh"), {}, stop);
  return at_path(client_.ask("GET", path_of(index.concrete, "/_count"), {}, stop).body, "/count") == 0;
}

void Indices::create(const Wanted& wanted, bool replace_bare_index, const std::stop_token& stop) {
  const std::string& name = wanted.target->name;
  const std::string concrete = wanted.is_generation ? name : free_generation(name, stop);
  auto body = body_for(wanted, wanted.properties);
  auto& meta = member_object(member_object(member_object(body, "mappings"), "_meta"), "tailrace");
  enter_as_writer(wanted, member_object(meta, "writers"));
  if (wanted.is_generation) {
    // Nobody searches it while it fills. The index itself remembers what to restore, so a crash loses nothing.
    auto& settings = member_object(body, "settings");
    meta["refresh_interval"] = take_refresh_interval(settings);
    settings["refresh_interval"] = "-1";
  } else if (!replace_bare_index) {
    member_object(body, "aliases")[name] = object{{"is_write_index", true}};
  }

  const auto answer = client_.ask("PUT", path_of(concrete), serialize(body), stop);
  const auto type = answer.error_type();
  if (answer.status == 400 && type != "resource_already_exists_exception" && type != "invalid_alias_name_exception") {
    throw SetupError{fmt::format("{}: the sink will not create the index {}: {}",
                                 wanted.rules.front()->origin.at("mapping"), concrete, answer.refusal),
                     "correct the rule's mapping, or what the sink names"};
  }
  answer.expect_success("create the index " + concrete);
  if (replace_bare_index) {
    const object actions{{"actions", array{add_alias(concrete, name), remove_index(name)}}};
    client_.ask("POST", "/_aliases", serialize(actions), stop).expect_success("restore the alias " + name);
  }
  log::info("created the index {}{}", concrete, wanted.is_generation ? "" : " behind the alias " + name);
}

// The sink stops refreshing an index that nobody searches, but a new one only after 30 s.
void Indices::pace_refreshes(const Wanted& wanted, const SinkClient::Index& index, const std::stop_token& stop) try {
  if (idled_.contains(index.concrete)) return;
  if (index.idle_after == kIdleAtOnce) return set_idle_after(index.concrete, nullptr, stop);
  if (!wanted.created || wanted.is_generation || !index.idle_after.empty()) return;
  if (const std::scoped_lock lock{reports_mutex_}; !backlogged_.contains(wanted.target->name)) return;
  idled_.insert(index.concrete);
  set_idle_after(index.concrete, kIdleAtOnce, stop);
} catch (const Outage& outage) {
  // Only speed depends on it, and a serverless sink refuses it.
  log::debug("{}", outage.what());
}

void Indices::resume_refreshes() {
  const std::scoped_lock lock{mutex_};
  try {
    for (; !idled_.empty(); idled_.erase(idled_.begin())) {
      const TimeLimit limit{5s};
      const auto index = client_.find_index(*idled_.begin(), limit.token());
      if (index && index->idle_after == kIdleAtOnce) set_idle_after(index->concrete, nullptr, limit.token());
    }
  } catch (const std::exception& error) {
    log::warning(
        "searches of {} may wait a second for a refresh: {}; the next run resets search.idle.after, or you can",
        fmt::join(idled_, ", "), error.what());
  }
}

void Indices::set_idle_after(const std::string& index, boost::json::value time, const std::stop_token& stop) {
  const object settings{{"search.idle.after", std::move(time)}};
  client_.ask("PUT", path_of(index, "/_settings"), serialize(settings), stop)
      .expect_success("change a setting of " + index);
}

void Indices::extend_mapping(Wanted& wanted, const SinkClient::Index& index, const std::stop_token& stop) {
  const std::string& name = wanted.target->name;
  const boost::json::value body = body_for(wanted, wanted.properties);
  const object& properties = object_at(body, "/mappings/properties");
  object mappings = object_at(index.mappings, "");
  const auto warn = [&](const std::string& problem) {
    if (wanted.warned.insert(problem).second) {
      health_.note(name, fmt::format("{}; `tailrace reindex {}` builds an index that fits", problem, name));
    }
  };

  if (index.writers().is_object()) {
    object change;
    if (auto missing = missing_properties(properties, mappings); !missing.empty())
      change["properties"] = std::move(missing);
    object meta = object_at(index.mappings, "/_meta");
    enter_as_writer(wanted, member_object(member_object(meta, "tailrace"), "writers"));
    if (meta != object_at(index.mappings, "/_meta")) change["_meta"] = meta;
    if (!change.empty()) {
      const auto answer = client_.ask("PUT", path_of(index.concrete, "/_mapping"), serialize(change), stop);
      if (answer.status == 400) return warn("the sink will not add the new fields: " + answer.refusal);
      answer.expect_success("extend the mapping of " + name);
      if (const auto extended = client_.find_index(name, stop)) mappings = object_at(extended->mappings, "");
    }
  }
  const boost::json::value least = body_for(wanted, wanted.least_properties);
  for (const std::string& problem : mapping_problems(object_at(least, "/mappings/properties"), mappings)) warn(problem);
}

// A writer's name is made from the source and the rules, so that a state which was lost and begun again is still the
// same writer. If another server already writes under that name, ours goes into it too.
void Indices::enter_as_writer(const Wanted& wanted, object& writers) {
  const auto writer = books_.roster.update(wanted.target->name, [&](IndexState& state) {
    if (!state.writer.empty()) return state.writer;
    const Rule& rule = *wanted.rules.front();
    const auto name_with = [&](const std::string& server) {
      const auto identity = fmt::format("{} {} {} {} {} {}", config_.source.address(), server, rule.database.text,
                                        rule.table.text, rule.id_prefix, rule.where);
      return sha256_hex(identity).substr(0, 16);
    };
    const auto* namesake = writers.if_contains(name_with(""));
    const auto its_server = namesake != nullptr ? text_at(*namesake, "/server") : "";
    return state.writer = name_with(its_server.empty() || its_server == server_ ? "" : server_);
  });
  object& entry = member_object(writers, writer);
  entry["id_prefixes"] = boost::json::value_from(wanted.id_prefixes);
  if (!server_.empty()) entry["server"] = server_;
}

std::string Indices::free_generation(const std::string& alias, const std::stop_token& stop) {
  const auto answer = client_.ask("GET", path_of(alias + "-", "*/_alias?expand_wildcards=all"), {}, stop);
  unsigned highest = 0;
  for (const auto& [name, index] : object_at(answer.expect_success("list the generations of " + alias), "")) {
    unsigned number = 0;
    std::from_chars(name.data() + std::min(name.size(), alias.size() + 1), name.data() + name.size(), number);
    if (name == generation_name(alias, number)) highest = std::max(highest, number);
  }
  return generation_name(alias, highest + 1);
}

std::string Indices::next_generation(const std::string& alias, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  return free_generation(alias, stop);
}

std::optional<SinkClient::Index> Indices::promote(const std::string& generation, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  const std::string alias = alias_of(generation);
  const auto fresh = client_.find_index(generation, stop);
  if (!fresh || fresh->uuid != books_.roster.of(generation).uuid || !fresh->writers().is_object()) {
    throw SetupError{fmt::format("{} was deleted or replaced while it was filled", generation),
                     fmt::format("run `tailrace reindex {} --abort`, and start again", alias)};
  }
  const object settings{{"refresh_interval", at_path(fresh->mappings, "/_meta/tailrace/refresh_interval")}};
  client_.ask("PUT", path_of(generation, "/_settings"), serialize(settings), stop).expect_success("turn refreshes on");
  client_.ask("POST", path_of(generation, "/_refresh"), {}, stop).expect_success("refresh " + generation);

  auto old = client_.find_index(alias, stop);
  array actions;
  if (old && old->aliased) actions.push_back(object{{"remove", {{"index", old->concrete}, {"alias", alias}}}});
  actions.push_back(add_alias(generation, alias));
  if (old && !old->aliased) actions.push_back(remove_index(alias));
  if (!old || old->concrete != generation) {
    client_.ask("POST", "/_aliases", serialize(object{{"actions", actions}}), stop)
        .expect_success("move the alias " + alias);
  }
  wanted_.erase(alias);
  wanted_.erase(generation);
  return old;
}

void Indices::drop(const std::string& generation, const std::stop_token& stop) {
  const std::scoped_lock lock{mutex_};
  wanted_.erase(generation);
  const auto live = client_.find_index(alias_of(generation), stop);
  if (live && live->concrete == generation) return;
  const auto answer = client_.ask("DELETE", path_of(generation), {}, stop);
  if (answer.status != 404) answer.expect_success("delete " + generation);
}

void Indices::report_missing(const Target& target) {
  const std::scoped_lock lock{reports_mutex_};
  reported_.insert(target.name);
  reports_wakeup_.notify();
}

void Indices::report_backlog(const Target& target) {
  const std::scoped_lock lock{reports_mutex_};
  if (!backlogged_.insert(target.name).second) return;
  reported_.insert(target.name);
  reports_wakeup_.notify();
}

void Indices::guard(const std::stop_token& stop) {
  auto next_round = Clock::now() + kGuardEvery;
  for (std::string last; !stop.stop_requested();) {
    reports_wakeup_.wait(next_round - Clock::now(), stop);
    std::unique_lock reports_lock{reports_mutex_};
    auto names = std::exchange(reported_, {});
    reports_lock.unlock();

    const std::scoped_lock lock{mutex_};
    const bool is_due = Clock::now() >= next_round;
    if (is_due) next_round = Clock::now() + kGuardEvery;
    for (size_t turn = 0; is_due && turn < std::min(kGuardedAtOnce, wanted_.size()); ++turn) {
      const auto next = wanted_.upper_bound(last);
      last = (next == wanted_.end() ? wanted_.begin() : next)->first;
      names.insert(last);
    }
    for (const std::string& name : names) {
      const auto found = wanted_.find(name);
      if (found == wanted_.end() || found->second.target == nullptr) continue;
      try {
        ensure(found->second, stop);
      } catch (const Outage& outage) {
        // If it stands in the way of a write, the outbox says so.
        log::debug("{} was not checked: {}", name, outage.what());
        break;
      } catch (const SetupError& refusal) {
        if (found->second.warned.insert(refusal.what()).second) health_.note(name, refusal.what());
      }
    }
  }
}

}  // namespace tailrace
