#include "test/simulation/model/cluster.hpp"

#include <fmt/core.h>

#include "lib/base/log.hpp"

namespace tailrace::simulation {
namespace {

constexpr size_t kLargestRequestBytes = 1100;

// Throws if a bulk body ends inside an action.
std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text = text.substr(line.size() + 1);
  return line;
}

// The value of a key in an action's line, without its quotes. It is empty if there is none.
std::string member_of(std::string_view head, std::string_view key) {
  const size_t at = head.find(fmt::format("\"{}\":", key));
  if (at == head.npos) return {};
  head.remove_prefix(head.find_first_not_of('"', at + key.size() + 3));
  return std::string{head.substr(0, head.find_first_of("\",}"))};
}

std::string failure(int status, std::string_view type, std::string_view reason = "no") {
  return fmt::format(R"({{"status":{},"error":{{"type":"{}","reason":"{}"}}}})", status, type, reason);
}

std::string passing_failure(Dice& dice) {
  switch (dice.below(6)) {
    case 0: return failure(503, "unavailable_shards_exception");
    case 1: return failure(403, "cluster_block_exception");
    case 2: return failure(404, "index_not_found_exception");
    default: return failure(429, "es_rejected_execution_exception");
  }
}

}  // namespace

size_t Cluster::shard_of(const DocumentRef& ref) {
  return static_cast<unsigned char>((ref.routing.empty() ? ref.id : ref.routing).back()) % kShards;
}

Cluster::BulkAnswer Cluster::bulk(const BulkRequest& request) {
  const std::scoped_lock lock{mutex_};
  Dice& dice = environment_.dice;
  // A real cluster resolves aliases when a request arrives, so one that is late still goes to the old index.
  if (request.alias_changes != alias_changes_) return {503};
  if (request.age.first <= expired_turn_ && request.age.first < environment_.turn) return {503};
  if (request.body.size() > kLargestRequestBytes) return {413};
  if (environment_.is_unlucky()) {
    // A proxy may answer for the cluster.
    return {dice.one_of({200, 401, 413, 429, 500, 503}), dice.chance(50) ? "<html>" : R"({"errors":false,"items":[]})"};
  }

  std::string items;
  for (std::string_view body = request.body; !body.empty();) {
    const auto head = take_line(body);
    const bool deletes = head.starts_with(R"({"delete":)");
    const auto document = deletes ? "" : take_line(body);
    const auto result = environment_.is_unlucky() ? passing_failure(dice) : apply(head, document, request.age);
    log::debug("cluster: turn {} sends {:.70} {:.90} and gets {:.60}", request.age.first, head, document, result);
    items += fmt::format(R"({}{{"{}":{}}})", items.empty() ? "" : ",", deletes ? "delete" : "index", result);
  }
  environment_.after_write();
  auto reply = request.wants_summary ? fmt::format(R"({{"errors":{}}})", items.find(R"("error":)") != items.npos)
                                     : fmt::format(R"({{"items":[{}]}})", items);
  if (environment_.is_unlucky() && dice.chance(50)) reply.resize(dice.below(reply.size()));
  return {200, std::move(reply)};
}

std::string Cluster::apply(std::string_view head, std::string_view document, Age age) {
  const std::string name = member_of(head, "_index");
  const auto index = indices_.find(resolve(name));
  if (index == indices_.end()) return failure(404, "index_not_found_exception");
  if (obstacle_of(name) == Obstacle::blocked) return failure(403, "cluster_block_exception");
  if (obstacle_of(name) == Obstacle::closed) return failure(400, "index_closed_exception");
  if (document.find("poison") != document.npos) return failure(400, "mapper_parsing_exception");

  if (member_of(head, "version_type") != "external_gte") environment_.report("promise 2: an action has no version");
  const uint64_t version = std::stoull(member_of(head, "version"));
  const DocumentRef ref{member_of(head, "_id"), member_of(head, "routing")};
  Slot& slot = index->second.slots[{ref.id, shard_of(ref)}];
  if (version < slot.version && environment_.sabotage != Sabotage::cluster_ignores_versions) {
    return failure(409, "version_conflict_engine_exception",
                   names_versions_ ? fmt::format("current version [{}] is higher", slot.version) : "conflict");
  }
  if (age < slot.age) environment_.report(fmt::format("promise 2: a late request overwrote {}/{}", name, ref.id));
  const bool misses = document.empty() && slot.document.empty();
  slot = {std::string{document}, ref.routing, version, age};
  return misses ? R"({"status":404})" : R"({"status":200})";
}

const std::string& Cluster::resolve(const std::string& name) const {
  const auto alias = aliases_.find(name);
  return alias == aliases_.end() ? name : alias->second;
}

Cluster::Obstacle Cluster::obstacle_of(const std::string& name) const {
  const auto found = obstacles_.find(name);
  return found == obstacles_.end() ? Obstacle::none : found->second;
}

// Returns null if there is no such index.
const Cluster::Index* Cluster::readable(const std::string& name) const {
  if (obstacle_of(name) == Obstacle::closed) throw Outage{name + " is closed"};
  const auto index = indices_.find(resolve(name));
  return index == indices_.end() ? nullptr : &index->second;
}

std::optional<IndexInfo> Cluster::find(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto index = indices_.find(resolve(name));
  if (index == indices_.end()) return std::nullopt;
  IndexInfo info{index->first, index->second.uuid, index->first != name, false, {index->first}};
  info.mappings = index->second.mappings;
  return info;
}

IndexInfo Cluster::create(const NewIndex& index) {
  const std::scoped_lock lock{mutex_};
  if (obstacle_of(index.name) == Obstacle::missing) throw Outage{"the cluster has too many shards"};
  if (indices_.contains(resolve(index.name))) throw Outage{index.name + " exists already"};
  const std::string concrete = index.is_generation ? index.name : next_generation(index.name);
  indices_[concrete].uuid = std::to_string(++created_);
  indices_[concrete].mappings = index.body.at("mappings").as_object();
  if (!index.is_generation) move_alias(concrete);
  return find(index.name).value();
}

void Cluster::extend_mapping(const std::string& name, const boost::json::object& change) {
  const std::scoped_lock lock{mutex_};
  if (!indices_.contains(name)) throw Outage{name + " is gone"};
  boost::json::object& mappings = indices_.at(name).mappings;
  if (change.contains("_meta")) mappings["_meta"] = change.at("_meta");
  if (change.contains("properties")) environment_.report("the mapping of " + name + " lacks fields that it was given");
}

std::string Cluster::next_generation(const std::string& alias) const {
  const std::scoped_lock lock{mutex_};
  unsigned highest = 0;
  for (unsigned number = 1; number <= created_; ++number) {
    if (indices_.contains(generation_name(alias, number))) highest = number;
  }
  return generation_name(alias, highest + 1);
}

void Cluster::move_alias(const std::string& generation) {
  const std::scoped_lock lock{mutex_};
  if (!indices_.contains(generation)) throw Outage{generation + " is gone"};
  log::debug("cluster: the alias moves to {}", generation);
  aliases_[alias_of(generation)] = generation;
  ++alias_changes_;
}

void Cluster::remove(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  const std::string concrete = resolve(name);
  log::debug("cluster: {} is deleted", concrete);
  indices_.erase(concrete);
  std::erase_if(aliases_, [&](const auto& alias) { return alias.second == concrete; });
  ++alias_changes_;
}

StoredDocument Cluster::get(const std::string& name, const DocumentRef& ref) const {
  const std::scoped_lock lock{mutex_};
  const Index* index = readable(name);
  if (index == nullptr) return {};
  const auto slot = index->slots.find({ref.id, shard_of(ref)});
  if (slot == index->slots.end() || slot->second.document.empty()) return {};
  return {true, slot->second.routing, slot->second.document};
}

std::vector<DocumentRef> Cluster::list(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  std::vector<DocumentRef> refs;
  const Index* index = readable(name);
  if (index == nullptr) return refs;
  for (const auto& [place, slot] : index->slots) {
    if (!slot.document.empty()) refs.push_back({place.first, slot.routing});
  }
  return refs;
}

size_t Cluster::alias_changes() const {
  const std::scoped_lock lock{mutex_};
  return alias_changes_;
}

void Cluster::create_plain_index(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  indices_[name].uuid = std::to_string(++created_);
}

void Cluster::put(const std::string& name, const DocumentRef& ref, std::string document) {
  const std::scoped_lock lock{mutex_};
  Slot& slot = indices_.at(resolve(name)).slots[{ref.id, shard_of(ref)}];
  slot = {std::move(document), ref.routing, slot.version + 1};
}

void Cluster::raise_a_version() {
  const std::scoped_lock lock{mutex_};
  Dice& dice = environment_.dice;
  auto& slots = std::next(indices_.begin(), static_cast<long>(dice.below(indices_.size())))->second.slots;
  if (slots.empty()) return;
  Slot& slot = std::next(slots.begin(), static_cast<long>(dice.below(slots.size())))->second;
  slot.version += dice.one_of<uint64_t>({1, 50, 1'000'000, 1'000'000'000'000});
}

void Cluster::set_obstacle(const std::string& name, Obstacle obstacle) {
  const std::scoped_lock lock{mutex_};
  obstacles_[name] = obstacle;
  if (obstacle == Obstacle::missing) remove(name);
}

void Cluster::expire_requests() {
  const std::scoped_lock lock{mutex_};
  expired_turn_ = environment_.turn;
}

std::string Cluster::uuid_of(const std::string& name) const {
  const std::scoped_lock lock{mutex_};
  const auto index = indices_.find(resolve(name));
  return index == indices_.end() ? "" : index->second.uuid;
}

std::string Cluster::document(const std::string& name, const std::string& id, size_t shard) const {
  const std::scoped_lock lock{mutex_};
  const auto& slots = indices_.at(resolve(name)).slots;
  const auto slot = slots.find({id, shard});
  return slot == slots.end() ? "" : slot->second.document;
}

}  // namespace tailrace::simulation
