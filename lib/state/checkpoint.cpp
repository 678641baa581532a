#include "lib/state/checkpoint.hpp"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "lib/base/errors.hpp"
#include "lib/sink/elastic/http.hpp"
#include "protocol/sql/create_table.hpp"

namespace tailrace {
namespace {

using Json = boost::json::value;

// The stored form of each record: its members and their keys. A new member needs a new format.
void each_member(TableName& name, auto&& visit) {
  visit("database", name.database);
  visit("table", name.table);
}
void each_member(Hop& hop, auto&& visit) {
  visit("table", hop.table);
  visit("on", hop.on);
}
void each_member(Lookup& lookup, auto&& visit) {
  visit("index", lookup.target);
  visit("root", lookup.root);
  visit("hops", lookup.hops);
  visit("columns", lookup.columns);
}
void each_member(DocumentRef& document, auto&& visit) {
  visit("id", document.id);
  visit("routing", document.routing);
}
void each_member(Cursor& cursor, auto&& visit) {
  visit("order", cursor.order);
  visit("values", cursor.values);
}
void each_member(Job& job, auto&& visit) {
  visit("kind", job.kind);
  visit("index", job.target);
  visit("reason", job.reason);
  visit("tables", job.tables);
  visit("sweep", job.sweep);
  visit("forced", job.forced);
  visit("failure", job.failure);
  visit("lookup", job.lookup);
  visit("values", job.values);
  visit("cursor", job.cursor);
  visit("rows_done", job.rows_done);
}
void each_member(Prepared& prepared, auto&& visit) {
  visit("rules", prepared.rules);
  visit("lookups", prepared.on_commit.dirty.lookups);
  visit("rechecks", prepared.on_commit.dirty.rechecks);
  visit("jobs", prepared.on_commit.jobs);
}
void each_member(LogPosition& position, auto&& visit) {
  visit("server", position.server);
  visit("file", position.file);
  visit("offset", position.offset);
  visit("file_created", position.file_created);
  visit("gtids", position.gtids);
}
void each_member(PollCursor& cursor, auto&& visit) {
  visit("after", cursor.after);
  visit("highest", cursor.highest);
  visit("highest_at", cursor.highest_at);
  visit("reconciled_at", cursor.reconciled_at);
  visit("columns", cursor.columns);
}
void each_member(FollowedTable& enlisted, auto&& visit) {
  visit("fingerprint", enlisted.fingerprint);
  visit("problem", enlisted.problem);
}
void each_member(IndexState& index, auto&& visit) {
  visit("concrete", index.concrete);
  visit("uuid", index.uuid);
  visit("writer", index.writer);
  visit("drift", index.drift);
  visit("tables", index.tables);
}
void each_member(DeadLetter& letter, auto&& visit) {
  visit("routing", letter.routing);
  visit("reason", letter.reason);
  visit("time", letter.time);
}
void each_member(Checkpoint& checkpoint, auto&& visit) {
  visit("position", checkpoint.stream.position);
  visit("schemas", checkpoint.stream.catalog);
  visit("signatures", checkpoint.stream.signatures);
  visit("prepared", checkpoint.stream.prepared);
  visit("polls", checkpoint.stream.polls);
  visit("indices", checkpoint.indices);
  visit("jobs", checkpoint.jobs);
  visit("dead_letters", checkpoint.dead_letters);
  visit("exclusions", checkpoint.exclusions);
  visit("version_ceiling", checkpoint.version_ceiling);
  visit("server_id", checkpoint.server_id);
}

template <typename T>
concept Record = requires(T& record) {
  each_member(record, [](const char*, auto&) {});
};
template <typename T>
concept KeyedByText = std::same_as<typename T::key_type, std::string> && requires {
  typename T::mapped_type;
};

// A map with text keys is an object. Any other collection is an array, and so is a pair.
struct Encoder {
  template <typename T>
  Json operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return Json(value);
    } else if constexpr (Record<T>) {
      boost::json::object members;
      each_member(const_cast<T&>(value), [&](const char* key, const auto& member) { members[key] = (*this)(member); });
      return members;
    } else if constexpr (KeyedByText<T>) {
      boost::json::object members;
      for (const auto& [key, member] : value) members[key] = (*this)(member);
      return members;
    } else if constexpr (std::ranges::range<T>) {
      boost::json::array items;
      for (const auto& item : value) items.push_back((*this)(item));
      return items;
    } else if constexpr (requires { value.first; }) {
      return boost::json::array{(*this)(value.first), (*this)(value.second)};
    } else {
      return value ? (*this)(*value) : Json{};
    }
  }

  // Values may be any bytes.
  Json operator()(const Tuple& tuple) const {
    boost::json::array items;
    for (const std::string& value : tuple) items.emplace_back(http::escape(value));
    return items;
  }
  Json operator()(Job::Kind kind) const { return Json(name_of(kind)); }
  Json operator()(const Catalog& catalog) const {
    boost::json::array items;
    for (const auto& [name, table] : catalog) items.emplace_back(sql::render_create_table(*table));
    return items;
  }
};

struct Decoder {
  template <typename T>
  T make(const Json& json) const {
    T value{};
    (*this)(json, value);
    return value;
  }

  template <typename T>
  void operator()(const Json& json, T& value) const {
    if constexpr (std::is_arithmetic_v<T>) {
      value = json.to_number<T>();
    } else if constexpr (Record<T>) {
      each_member(value, [&](const char* key, auto& member) {
        const Json* stored = json.as_object().if_contains(key);
        if (stored == nullptr) throw std::invalid_argument{fmt::format("\"{}\" is missing", key)};
        (*this)(*stored, member);
      });
    } else if constexpr (KeyedByText<T>) {
      for (const auto& [key, member] : json.as_object()) (*this)(member, value[std::string{key}]);
    } else if constexpr (requires { typename T::mapped_type; }) {
      for (const Json& item : json.as_array()) {
        value.insert(make<std::pair<typename T::key_type, typename T::mapped_type>>(item));
      }
    } else if constexpr (std::ranges::range<T>) {
      for (const Json& item : json.as_array()) value.insert(value.end(), make<typename T::value_type>(item));
    } else {
      (*this)(json.as_array().at(0), value.first);
      (*this)(json.as_array().at(1), value.second);
    }
  }

  template <typename T>
  void operator()(const Json& json, std::optional<T>& value) const {
    if (!json.is_null()) value = make<T>(json);
  }
  template <typename T>
  void operator()(const Json& json, std::shared_ptr<const T>& value) const {
    value = std::make_shared<const T>(make<T>(json));
  }
  void operator()(const Json& json, bool& value) const { value = json.as_bool(); }
  void operator()(const Json& json, std::string& value) const { value = json.as_string().subview(); }
  void operator()(const Json& json, Tuple& tuple) const {
    for (const Json& item : json.as_array()) tuple.push_back(http::unescape(item.as_string()));
  }
  void operator()(const Json& json, Job::Kind& kind) const {
    using enum Job::Kind;
    for (const Job::Kind known : {backfill, reconcile, fan_out, cascade, reindex}) {
      kind = known;
      if (json.as_string() == name_of(known)) return;
    }
    throw std::invalid_argument{"a job is of an unknown kind"};
  }
  void operator()(const Json& json, Catalog& catalog) const {
    for (const Json& item : json.as_array()) {
      auto table = std::make_shared<const Table>(sql::parse_create_table(item.as_string(), {}));
      catalog[table->name] = table;
    }
  }
};

}  // namespace

std::string LogPosition::text() const { return fmt::format("{}:{}", file, offset); }

std::string poll_key_prefix(const std::string& target, const IndexState& index, const TableName& table) {
  return fmt::format("{}/{}/", index.concrete.empty() ? target : index.concrete, table.text());
}

std::string serialize(const Checkpoint& checkpoint) {
  boost::json::object document{{"format", Checkpoint::kFormat}};
  const Json members = Encoder{}(checkpoint);
  document.insert(members.as_object().begin(), members.as_object().end());
  return boost::json::serialize(document) + "\n";
}

Checkpoint parse_checkpoint(std::string_view text, const std::string& place) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  int format = 0;
  try {
    const Json document = boost::json::parse(text, {}, {.allow_invalid_utf8 = true});
    format = document.at("format").to_number<int>();
    if (format == Checkpoint::kFormat) return Decoder{}.make<Checkpoint>(document);
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw SetupError{fmt::format("the checkpoint in {} is damaged: {}", place, cause.substr(0, cause.find(" ["))),
                     "restore it from a backup, or remove it to start again with a backfill"};
  }
  throw SetupError{fmt::format("the checkpoint in {} has format {}, and this tailrace reads format {}", place, format,
                               Checkpoint::kFormat),
                   "run the release that wrote it, or a later one"};
}

}  // namespace tailrace
