#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tailrace::test {

// A JSON tree that keeps each number as it was written, since a DECIMAL has more digits than any number type.
struct Json {
  enum class Kind { absent, null, boolean, number, string, array, object };
  // What another number must share with this one to be the same.
  enum class Precision { value, digits, as_double, as_float, six_digits };

  Kind kind = Kind::absent;
  std::string text;  // Of a scalar; a string's is unescaped.
  std::string key;   // Its name in the object that holds it.
  std::vector<Json> items;
  Precision precision = Precision::value;

  static Json parse(std::string_view text);

  // An absent value where there is no such member, so that lookups chain.
  const Json& operator[](std::string_view name) const;
  bool present() const { return kind != Kind::absent; }
  int64_t integer() const { return std::stoll(text); }
  std::string dump() const;

  // Adds or replaces a member; an absent value removes it.
  void set(const std::string& name, Json value);
};

// Empty where the two are the same, else the path of the first difference with both values.
// The order of an object's members does not count.
std::string difference(const Json& want, const Json& got, const std::string& path = "$");

}  // namespace tailrace::test
