// What differs between the servers behind ODBC. In each pattern, {0} stands for a column or a constant.
#pragma once

#include <span>

#include "lib/source/database.hpp"

namespace tailrace::odbc {

// The server spells each value itself, because drivers round numbers and move times to the client's zone.
struct TypeRule {
  std::string_view names;  // The server's names for it, with a | between them.
  Type type;
  std::string_view selection = "{0}";
  std::string_view literal = "{0}";  // Empty if the server cannot compare the type.
  // For a time that can have more than a cell's six fraction digits: all of it as text, and only what a cell keeps.
  std::string_view whole;
  std::string_view rounded;
  std::string_view sorted;  // Set if ORDER BY on the bare column would disagree with a comparison.
};

struct Dialect {
  std::string_view name;
  std::string_view products;  // A pattern for the name that a driver reports.
  query::Dialect tokens = query::Dialect::other;
  Syntax syntax;
  std::string_view quotes = "\"\"";
  std::string_view backslash = "\\";  // How to write one inside a string.
  bool folds_to_upper_case = false;
  bool empty_is_null = false;
  bool is_loosely_typed = false;  // A column can hold a value of any type.
  bool calls_schemas_catalogs = false;
  bool takes_utf16 = true;          // Otherwise its drivers get and give UTF-8.
  std::string_view current_schema;  // A SELECT. Empty if it has no schemas, or cannot be asked.
  std::vector<std::string_view> session_settings;
  // A type that is not named here takes the first rule with its Type, and otherwise the standard's.
  std::vector<TypeRule> types;

  const TypeRule* rule_named(std::string_view sql_type) const;
  const TypeRule& rule_for(const Column& column) const;
  bool is_standard() const { return products.empty(); }
};

// The dialect that the config names, else the one for the driver's product, else the standard.
const Dialect& choose_dialect(std::string_view name, const std::string& product);

}  // namespace tailrace::odbc
