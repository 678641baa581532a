#pragma once

#include <boost/json/object.hpp>
#include <memory>

#include "lib/base/errors.hpp"
#include "lib/model/record.hpp"

namespace tailrace {

// A position in a source's stream, with all that the source needs to resume there.
//
// Each kind of source defines its own record for this, and no other code looks inside. A copy is cheap, and the record
// becomes JSON only when a checkpoint is written.
class SourcePosition {
 public:
  SourcePosition() = default;
  template <Record T>
  explicit SourcePosition(T record) : content_{std::make_shared<const Holder<T>>(std::move(record))} {}
  // Makes a position from the members of a stored checkpoint.
  static SourcePosition stored(boost::json::object members);

  // A member of T that the position lacks gets its default. Throws SetupError if a stored member is damaged.
  template <Record T>
  T as() const {
    if (const auto* held = dynamic_cast<const Holder<T>*>(content_.get())) return held->value;
    T record;
    const auto* json = dynamic_cast<const Holder<boost::json::object>*>(content_.get());
    each_member(record, [&](const char* key, auto& member) {
      try {
        if (json != nullptr && json->value.contains(key)) RecordDecoder{}(json->value.at(key), member);
      } catch (const std::exception&) {
        throw damaged(key);
      }
    });
    return record;
  }

  // Whether the position has members that T lacks, which means that another kind of source wrote it.
  template <Record T>
  bool is_of_another_kind_than() const {
    if (dynamic_cast<const Holder<T>*>(content_.get()) != nullptr) return false;
    boost::json::object others = members();
    T record;
    each_member(record, [&](const char* key, auto&) { others.erase(key); });
    return !others.empty();
  }

  boost::json::object members() const { return content_ ? content_->members() : boost::json::object{}; }
  bool operator==(const SourcePosition& other) const;

 private:
  struct Content {
    virtual ~Content() = default;
    virtual boost::json::object members() const = 0;
    virtual bool equals(const Content& other) const = 0;
  };

  template <typename T>
  struct Holder final : Content {
    explicit Holder(T held) : value(std::move(held)) {}

    boost::json::object members() const override {
      if constexpr (Record<T>) {
        return RecordEncoder{}(value).as_object();
      } else {
        return value;
      }
    }
    bool equals(const Content& other) const override {
      const auto* alike = dynamic_cast<const Holder*>(&other);
      return alike != nullptr && alike->value == value;
    }

    T value;
  };

  static SetupError damaged(const char* key);

  std::shared_ptr<const Content> content_;
};

}  // namespace tailrace
