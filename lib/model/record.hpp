// Turns the values that a checkpoint holds into JSON and back.
//
// A record is a struct with a function `each_member(record, visit)`, which names the stored key of each member.
#pragma once

#include <fmt/core.h>

#include <boost/json/value.hpp>
#include <concepts>
#include <optional>

#include "lib/base/percent.hpp"
#include "lib/model/change.hpp"
#include "lib/model/dead_letters.hpp"
#include "lib/model/keys.hpp"
#include "protocol/sql/create_table.hpp"

namespace tailrace {

void each_member(TableName& name, auto&& visit) {
  visit("database", name.database);
  visit("table", name.table);
}

// A member that is stored only if it differs from its default. So a format can gain one with no migration.
template <typename T>
struct Omissible {
  T& value;
};

template <typename T>
void visit_if_set(auto&& visit, const char* key, T& value) {
  Omissible<T> member{value};
  visit(key, member);
}

template <typename T>
concept Record = requires(T& record) {
  each_member(record, [](const char*, auto&) {});
};

template <typename T>
concept KeyedByText = std::same_as<typename T::key_type, std::string> && requires {
  typename T::mapped_type;
};

// A map with text keys becomes an object. Any other collection becomes an array, and so does a pair. An enum is stored
// under the name that `name_of` gives it.
struct RecordEncoder {
  using Json = boost::json::value;

  template <typename T>
  Json operator()(const T& value) const {
    if constexpr (std::is_arithmetic_v<T> || std::same_as<T, std::string>) {
      return Json(value);
    } else if constexpr (std::is_enum_v<T>) {
      return Json(name_of(value));
    } else if constexpr (Record<T>) {
      boost::json::object members;
      each_member(const_cast<T&>(value), [&](const char* key, const auto& member) { put(members, key, member); });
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

  void put(boost::json::object& record, const char* key, const auto& member) const { record[key] = (*this)(member); }

  template <typename T>
  void put(boost::json::object& record, const char* key, const Omissible<T>& member) const {
    if (member.value != T{}) put(record, key, member.value);
  }

  Json operator()(const LetterKey& key) const {
    boost::json::array items{key.target, key.id};
    if (!key.member.empty()) items.emplace_back(key.member);
    return items;
  }

  // A key's values may be any bytes.
  Json operator()(const Tuple& tuple) const {
    boost::json::array items;
    for (const std::string& value : tuple) items.emplace_back(percent_encode(value));
    return items;
  }

  Json operator()(const Catalog& catalog) const {
    boost::json::array items;
    for (const auto& [name, table] : catalog) items.emplace_back(sql::render_create_table(*table));
    return items;
  }
};

// Throws a std::exception for JSON that the encoder cannot have written.
struct RecordDecoder {
  using Json = boost::json::value;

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
    } else if constexpr (std::is_enum_v<T>) {
      read_name(json.as_string(), value);
    } else if constexpr (Record<T>) {
      each_member(value, [&](const char* key, auto& member) { get(json.as_object(), key, member); });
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

  void get(const boost::json::object& record, const char* key, auto& member) const {
    if (!record.contains(key)) throw std::invalid_argument{fmt::format("\"{}\" is missing", key)};
    (*this)(record.at(key), member);
  }

  template <typename T>
  void get(const boost::json::object& record, const char* key, Omissible<T>& member) const {
    if (record.contains(key)) get(record, key, member.value);
  }

  void operator()(const Json& json, LetterKey& key) const {
    key = {make<std::string>(json.at(0)), make<std::string>(json.at(1))};
    if (json.as_array().size() > 2) key.member = make<std::string>(json.at(2));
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
    for (const Json& item : json.as_array()) tuple.push_back(percent_decode(item.as_string()));
  }

  void operator()(const Json& json, Catalog& catalog) const {
    for (const Json& item : json.as_array()) {
      auto table = std::make_shared<const Table>(sql::parse_create_table(item.as_string(), {}));
      catalog[table->name] = table;
    }
  }
};

}  // namespace tailrace
