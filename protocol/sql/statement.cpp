#include "protocol/sql/statement.hpp"

#include <set>

#include "protocol/decode_error.hpp"
#include "protocol/sql/alter_table.hpp"
#include "protocol/sql/definitions.hpp"

namespace tailrace::sql {
namespace {

void collect_names(Lexer in, std::set<TableName>& names) {
  while (in.peek().kind != Token::Kind::end) {
    if (!in.peek().is_name()) {
      in.next();
      continue;
    }
    std::string name = in.name();
    if (Lexer ahead = in; ahead.accept(".") && ahead.peek().is_name()) names.insert({name, ahead.name()});
    names.insert({in.context().database, std::move(name)});
  }
}

std::vector<TableName> mentioned(std::string_view sql, const Context& context) {
  std::set<TableName> names;
  try {
    collect_names({sql, context}, names);
  } catch (const DecodeError&) {
    // A quote that never closes means that the mode or the character set was wrong, so any word may be a name.
    std::string words{sql};
    for (char& c : words) c = is_word_byte(c) || c == '.' ? c : ' ';
    collect_names({words, context}, names);
  }
  return {names.begin(), names.end()};
}

void expect_end(const Lexer& in) {
  if (!in.done()) in.fail("the end");
}

Effects altered(const TableName& name, Alteration alteration) {
  return {Altered{name, std::make_shared<Alteration>(std::move(alteration))}};
}

Effects create_table(Lexer& in, bool or_replace) {
  Created created{.if_not_exists = in.accept("IF NOT EXISTS")};
  created.name = in.table_name();
  Effects effects;
  if (or_replace) effects.emplace_back(Dropped{created.name});
  bool understood = true;
  try {
    if (in.accept("LIKE") || in.accept("( LIKE")) {
      created.like = in.table_name();
    } else {
      created.table = read_table(in, created.name);
    }
  } catch (const DecodeError&) {
    understood = false;
  }
  effects.emplace_back(created);
  if (!understood) effects.emplace_back(RowsChanged{created.name, "a CREATE TABLE that may hold a query"});
  return effects;
}

Effects create_index(Lexer& in, Key::Kind kind, bool or_replace) {
  Alteration alteration;
  Alteration::KeyClause clause{.key = {.kind = kind}, .conditional = in.accept("IF NOT EXISTS")};
  clause.key.name = in.name();
  if (or_replace) alteration.names.push_back({Alteration::Object::key, clause.key.name, std::nullopt, true});
  if (in.accept("USING|TYPE")) in.skip();
  in.expect("ON");
  const TableName name = in.table_name();
  read_key_parts(in, std::move(clause), alteration);
  return altered(name, std::move(alteration));
}

// The rest of a CREATE, ALTER or DROP that is not of a table or an index.
Effects view_or_function(Lexer& in) {
  if (in.at("ALGORITHM|DEFINER|SQL|AGGREGATE")) {
    while (!in.done() && !in.at("VIEW|FUNCTION|PROCEDURE|TRIGGER|EVENT|PACKAGE")) {
      in.accept("=|@");  // What follows is a value, even if it is spelled like a keyword.
      in.skip();
    }
  }
  const bool is_function = in.at("FUNCTION");
  Effects effects;
  if (!in.accept("VIEW|FUNCTION")) return effects;
  if (!in.accept("IF EXISTS")) in.accept("IF NOT EXISTS");
  do {
    TableName name = in.table_name();
    if (is_function) name.table = lower_case(name.table);
    effects.emplace_back(Redefined{std::move(name)});
  } while (in.accept(","));
  return effects;
}

Effects create(Lexer& in) {
  const bool or_replace = in.accept("OR REPLACE");
  if (in.accept("TABLE")) return create_table(in, or_replace);
  if (or_replace && in.accept("DATABASE|SCHEMA")) return {DatabaseDropped{in.name()}};
  in.accept("ONLINE|OFFLINE");
  const Key::Kind kind = in.at("UNIQUE") ? Key::Kind::unique : Key::Kind::plain;
  in.accept("UNIQUE|FULLTEXT|SPATIAL|VECTOR");
  return in.accept("INDEX") ? create_index(in, kind, or_replace) : view_or_function(in);
}

Effects alter_table(Lexer& in) {
  in.accept("ONLINE|OFFLINE");
  const bool ignore = in.accept("IGNORE");
  in.accept("ONLINE");
  if (!in.accept("TABLE")) return view_or_function(in);
  in.accept("IF EXISTS");
  const TableName name = in.table_name();
  skip_lock_wait(in);
  return read_alter_table(in, name, ignore);
}

Effects drop(Lexer& in) {
  if (in.accept("DATABASE|SCHEMA")) {
    in.accept("IF EXISTS");
    return {DatabaseDropped{in.name()}};
  }
  in.accept("ONLINE|OFFLINE");
  if (in.accept("INDEX")) {
    const bool conditional = in.accept("IF EXISTS");
    Alteration alteration{.names = {{Alteration::Object::key, in.name(), std::nullopt, conditional}}};
    in.expect("ON");
    return altered(in.table_name(), std::move(alteration));
  }
  if (!in.accept("TABLE|TABLES")) return view_or_function(in);
  Effects effects;
  in.accept("IF EXISTS");
  do {
    effects.emplace_back(Dropped{in.table_name()});
  } while (in.accept(","));
  skip_lock_wait(in);
  in.accept("RESTRICT|CASCADE");
  expect_end(in);
  return effects;
}

Effects rename_tables(Lexer& in) {
  Effects effects;
  in.accept("IF EXISTS");
  do {
    TableName from = in.table_name();
    skip_lock_wait(in);
    in.expect("TO");
    effects.emplace_back(Renamed{std::move(from), in.table_name()});
  } while (in.accept(","));
  expect_end(in);
  return effects;
}

Effects rows_changed(Lexer& in, const std::string& reason) {
  Effects effects;
  do {
    effects.emplace_back(RowsChanged{in.table_name(), reason});
  } while (in.accept(","));
  return effects;
}

Effects read_statement(std::string_view sql, const Context& context) {
  Lexer in{sql, context};
  while (in.accept("SET STATEMENT")) {
    while (!in.done() && !in.accept("FOR")) in.skip();
  }
  if (in.accept("CREATE")) return create(in);
  if (in.accept("ALTER")) return alter_table(in);
  if (in.accept("DROP")) return drop(in);
  if (in.accept("RENAME TABLE|TABLES")) return rename_tables(in);
  if (in.accept("TRUNCATE TABLE") || in.accept("TRUNCATE")) return rows_changed(in, "TRUNCATE");
  if (in.accept("REPAIR")) {
    in.accept("NO_WRITE_TO_BINLOG|LOCAL");
    return in.accept("TABLE|TABLES") ? rows_changed(in, "REPAIR") : Effects{};
  }
  // MariaDB's ANALYZE runs the statement that it explains.
  if (in.accept("ANALYZE") && in.accept("FORMAT =")) in.skip();
  if (in.at("INSERT|UPDATE|DELETE|REPLACE|LOAD|CALL|SELECT|WITH|DO|VALUES|(") || in.at("BEGIN NOT ATOMIC")) {
    return {Dml{mentioned(sql, context)}};
  }
  return {};
}

}  // namespace

Effects parse_statement(std::string_view sql, const Context& context) {
  try {
    return read_statement(sql, context);
  } catch (const DecodeError&) {
    return {NotUnderstood{mentioned(sql, context)}};
  }
}

std::vector<TableName*> names_in(Effect& effect) {
  return std::visit(
      [](auto& each) {
        std::vector<TableName*> names;
        if constexpr (requires { each.name; }) {
          names = {&each.name};
        } else if constexpr (requires { each.from; }) {
          names = {&each.from, &each.to};
        } else if constexpr (requires { each.mentioned; }) {
          for (TableName& name : each.mentioned) names.push_back(&name);
        }
        return names;
      },
      effect);
}

}  // namespace tailrace::sql
