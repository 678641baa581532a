#include "protocol/sql/create_table.hpp"

#include <fmt/core.h>

#include <functional>

#include "protocol/sql/definitions.hpp"
#include "protocol/sql/quote.hpp"

namespace tailrace::sql {
namespace {

std::string quote_string(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted.append(c == '\'' || c == '\\' ? 2 : 1, c);
  return quoted + '\'';
}

template <typename Item, typename Render>
std::string render_list(const std::vector<Item>& items, Render render, std::string_view separator = ",") {
  std::string text = "(";
  for (const Item& item : items) {
    if (&item != items.data()) text += separator;
    text += render(item);
  }
  return text + ')';
}

// An unknown character set is written '', so that it does not take the table's.
std::string render_encoding(const std::string& charset, const std::string& collation) {
  return " CHARSET " + quote_string(charset) + (collation.empty() ? "" : " COLLATE " + quote_string(collation));
}

std::string render_size(const Column& column) {
  if (!column.labels.empty()) return render_list(column.labels, quote_string);
  const bool is_float = column.type == Type::float32 || column.type == Type::float64;
  if (column.type == Type::decimal || (is_float && column.length > 0))
    return fmt::format("({},{})", column.length, column.scale);
  if (column.scale > 0) return fmt::format("({})", column.scale);
  const bool sized = column.type == Type::bit || column.type == Type::vector || column.sql_type.ends_with("char") ||
                     column.sql_type.ends_with("binary");
  return sized || column.length > 0 ? fmt::format("({})", column.length) : "";
}

std::string render_column(const Column& column) {
  std::string text = quote_name(column.name) + ' ' + column.sql_type + render_size(column);
  if (column.is_unsigned) text += " UNSIGNED";
  if (has_charset(column)) text += render_encoding(column.charset, column.collation);
  if (column.generated) text += " AS (NULL)";
  if (column.auto_increment) text += " AUTO_INCREMENT";
  text += column.nullable ? " NULL" : " NOT NULL";
  if (column.srid) text += fmt::format(" SRID {}", *column.srid);
  return text;
}

std::string render_part(const KeyPart& part) {
  std::string text = part.column.empty() ? "(NULL)" : quote_name(part.column);
  if (part.prefix_length > 0) text += fmt::format("({})", part.prefix_length);
  return part.descending ? text + " DESC" : text;
}

std::string render_key(const Key& key) {
  const std::string parts = render_list(key.parts, render_part);
  if (key.kind == Key::Kind::primary) return "PRIMARY KEY " + parts;
  return (key.kind == Key::Kind::unique ? "UNIQUE KEY " : "KEY ") + quote_name(key.name) + ' ' + parts;
}

std::string render_action(std::string_view event, ForeignKey::Action action) {
  if (action == ForeignKey::Action::none) return "";
  return fmt::format(" ON {} {}", event, action == ForeignKey::Action::cascade ? "CASCADE" : "SET NULL");
}

std::string render_foreign_key(const ForeignKey& key) {
  return fmt::format("CONSTRAINT {} FOREIGN KEY {} REFERENCES {}{}{}{}", quote_name(key.name),
                     render_list(key.columns, quote_name), quote(key.parent),
                     key.parent_columns.empty() ? "" : ' ' + render_list(key.parent_columns, quote_name),
                     render_action("DELETE", key.on_delete), render_action("UPDATE", key.on_update));
}

}  // namespace

Table parse_create_table(std::string_view sql, const Context& context) {
  Lexer in{sql, context};
  in.expect("CREATE");
  in.accept("OR REPLACE");
  in.accept("TEMPORARY");
  in.expect("TABLE");
  in.accept("IF NOT EXISTS");
  const TableName name = in.table_name();
  return read_table(in, name);
}

std::string render_create_table(const Table& table) {
  std::vector<std::string> elements;
  elements.reserve(table.columns.size() + table.keys.size() + table.foreign_keys.size());
  for (const Column& column : table.columns) elements.push_back(render_column(column));
  for (const Key& key : table.keys) elements.push_back(render_key(key));
  for (const ForeignKey& key : table.foreign_keys) elements.push_back(render_foreign_key(key));
  return fmt::format("CREATE TABLE {} {}{}{}", quote(table.name), render_list(elements, std::identity{}, ", "),
                     render_encoding(table.charset, table.collation),
                     table.system_versioned ? " WITH SYSTEM VERSIONING" : "");
}

}  // namespace tailrace::sql
