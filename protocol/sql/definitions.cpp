#include "protocol/sql/definitions.hpp"

#include <fmt/core.h>

#include "protocol/decode_error.hpp"

namespace tailrace::sql {
namespace {

// More than the servers allow: 32 parts.
constexpr size_t kMaxKeyParts = 64;

// Older servers accept these clauses and ignore them.
constexpr uint32_t kFirstMysqlWithDescendingKeys = 80000;
constexpr uint32_t kFirstMysqlWithInlineReferences = 90000;

bool is_mysql_before(uint32_t version, const Context& context) {
  return !context.mariadb && context.server_version != 0 && context.server_version < version;
}

bool at_element_end(const Lexer& in) { return in.done() || in.at(",|)") || in.at("PARTITION|REMOVE BY|PARTITIONING"); }

void skip_element(Lexer& in) {
  while (!at_element_end(in)) in.skip();
}

// A literal, a call or an expression between parentheses.
void skip_value(Lexer& in) {
  while (in.accept("-|+|~|!|.|@") || in.accept("NEXT|PREVIOUS VALUE FOR")) {
  }
  const bool named = in.peek().is_name();
  in.skip();
  while (named && in.accept(".")) in.skip();
  if (named && in.at("(")) in.skip();
  while (in.peek().kind == Token::Kind::string) in.next();
}

// NAME = value, which is how storage engines take options of their own.
bool accept_assignment(Lexer& in) {
  Lexer ahead = in;
  if (!ahead.next().is_name() || !ahead.accept("=")) return false;
  ahead.skip();
  in = ahead;
  return true;
}

void check_parts(size_t count) {
  if (count > kMaxKeyParts) throw DecodeError{fmt::format("a key has more than {} parts", kMaxKeyParts)};
}

std::vector<std::string> read_names(Lexer& in) {
  std::vector<std::string> names;
  in.expect("(");
  do {
    names.push_back(in.name());
    in.accept("ASC|DESC");
  } while (in.accept(","));
  in.expect(")");
  check_parts(names.size());
  return names;
}

ForeignKey::Action read_action(Lexer& in) {
  if (in.accept("CASCADE")) return ForeignKey::Action::cascade;
  if (in.accept("SET NULL|DEFAULT")) return ForeignKey::Action::set_null;
  if (!in.accept("NO ACTION")) in.expect("RESTRICT");
  return ForeignKey::Action::none;
}

// A parent with no database is in the child's, whatever the session's default is.
void read_reference(Lexer& in, ForeignKey& key) {
  key.parent.table = in.name();
  if (in.accept(".")) key.parent = {key.parent.table, in.name()};
  if (in.at("(")) key.parent_columns = read_names(in);
  in.accept("MATCH FULL|PARTIAL|SIMPLE");
  for (;;) {
    if (in.accept("ON DELETE")) {
      key.on_delete = read_action(in);
    } else if (in.at("ON UPDATE CASCADE|SET|NO|RESTRICT") && in.accept("ON UPDATE")) {
      key.on_update = read_action(in);
    } else {
      return;
    }
  }
}

void add_foreign_key(Alteration::ForeignKeyClause clause, const std::string& index_name, Alteration& out) {
  Key index{.name = clause.key.name.empty() ? index_name : clause.key.name};
  for (const std::string& column : clause.key.columns) index.parts.push_back({.column = column});
  out.keys.push_back({.key = std::move(index), .conditional = clause.conditional, .implicit = true});
  out.foreign_keys.push_back(std::move(clause));
}

void read_inline_reference(Lexer& in, ForeignKey key, Alteration& out) {
  read_reference(in, key);
  if (!is_mysql_before(kFirstMysqlWithInlineReferences, in.context()))
    add_foreign_key({.key = std::move(key)}, {}, out);
}

std::string read_constraint_name(Lexer& in) {
  return in.at("PRIMARY|UNIQUE|FOREIGN|CHECK|REFERENCES") ? std::string{} : in.name();
}

// Skips an attribute that affects no member of Column.
bool accept_idle_attribute(Lexer& in) {
  if (in.accept("SIGNED|VISIBLE|INVISIBLE|VIRTUAL|STORED|PERSISTENT|ENFORCED") || in.accept("GENERATED ALWAYS") ||
      in.accept("NOT ENFORCED|SECONDARY") || in.accept("WITHOUT SYSTEM VERSIONING")) {
    return true;
  }
  if (in.accept("COMPRESSED")) {
    if (in.accept("=")) in.skip();
    return true;
  }
  if (in.accept("COMMENT|CHECK|COLUMN_FORMAT|STORAGE|ENGINE_ATTRIBUTE|SECONDARY_ENGINE_ATTRIBUTE") ||
      in.accept("ON UPDATE")) {
    in.accept("=");
    skip_value(in);
    return true;
  }
  return accept_assignment(in);
}

bool accept_encoding_attribute(Lexer& in, Encoding& encoding) {
  if (in.accept("BINARY")) {
    encoding.collation = "bin";
  } else if (in.accept("ASCII")) {
    encoding.charset = "latin1";
  } else if (in.accept("UNICODE")) {
    encoding.charset = "ucs2";
  } else if (in.accept("BYTE")) {
    encoding.charset = "binary";
  } else {
    return encoding.accept(in);
  }
  return true;
}

bool accept_value_attribute(Lexer& in, ColumnDefinition& definition) {
  Column& column = definition.column;
  if (in.accept("NOT NULL")) {
    column.nullable = false;
  } else if (in.accept("NULL")) {
    column.nullable = true;
  } else if (in.accept("UNSIGNED|ZEROFILL")) {
    column.is_unsigned = column.type != Type::year;
  } else if (in.accept("AUTO_INCREMENT")) {
    column.auto_increment = true;
    column.nullable = false;
  } else if (in.accept("DEFAULT")) {
    definition.has_default = !in.at("NULL");
    skip_value(in);
  } else if (in.accept("AS")) {
    column.generated = true;
    if (!in.accept("ROW START|END")) in.skip();
  } else if (in.accept("SRID")) {
    column.srid = in.number();
  } else {
    return false;
  }
  return true;
}

void read_foreign_key(Lexer& in, Alteration::ForeignKeyClause clause, Alteration& out) {
  clause.conditional |= in.accept("IF NOT EXISTS");
  const std::string index_name = in.at("(") ? std::string{} : in.name();
  if (in.context().mariadb && clause.key.name.empty()) clause.key.name = index_name;
  clause.key.columns = read_names(in);
  in.expect("REFERENCES");
  read_reference(in, clause.key);
  add_foreign_key(std::move(clause), index_name, out);
}

void read_key(Lexer& in, Alteration::KeyClause clause, Alteration& out) {
  in.accept("KEY|INDEX");
  clause.conditional |= in.accept("IF NOT EXISTS");
  if (!in.at("(|USING")) clause.key.name = in.name();
  if (in.accept("USING|TYPE")) in.skip();
  read_key_parts(in, std::move(clause), out);
  skip_element(in);
}

// VECTOR is no reserved word, so a column may have that name.
bool at_vector_key(const Lexer& in) { return in.at("VECTOR KEY|INDEX|("); }

}  // namespace

void read_column(Lexer& in, Alteration::ColumnClause clause, Alteration& out) {
  ColumnDefinition& definition = clause.definition;
  Column& column = definition.column;
  column.name = in.name();
  bool serial = in.at("SERIAL");
  bool primary = false;
  bool unique = false;
  std::string constraint;
  read_type(in, definition);
  column.is_unsigned = serial;
  column.nullable = column.type != Type::timestamp || in.context().explicit_defaults_for_timestamp;

  while (!at_element_end(in)) {
    if (in.accept("PRIMARY KEY") || in.accept("KEY")) {
      primary = true;
    } else if (in.accept("UNIQUE KEY") || in.accept("UNIQUE")) {
      unique = true;
    } else if (in.accept("SERIAL DEFAULT VALUE")) {
      serial = true;
    } else if (in.accept("CONSTRAINT")) {
      constraint = read_constraint_name(in);
    } else if (in.accept("REFERENCES")) {
      read_inline_reference(in, {.name = constraint, .columns = {column.name}}, out);
    } else if (in.accept("WITH SYSTEM VERSIONING")) {
      out.system_versioned = true;
    } else if (in.accept("FIRST")) {
      clause.first = true;
    } else if (in.accept("AFTER")) {
      clause.after = in.name();
    } else if (!accept_value_attribute(in, definition) && !accept_encoding_attribute(in, definition.encoding) &&
               !accept_idle_attribute(in)) {
      in.fail("an attribute of column " + column.name);
    }
  }

  if (serial) {
    column.auto_increment = true;
    column.nullable = false;
  }
  const auto add_key = [&](Key::Kind kind) {
    out.keys.push_back({.key = {.kind = kind, .parts = {{.column = column.name}}}, .conditional = clause.conditional});
  };
  if (primary) add_key(Key::Kind::primary);
  if ((unique || serial) && !(primary && in.context().mariadb)) add_key(Key::Kind::unique);
  out.columns.push_back(std::move(clause));
}

void read_key_parts(Lexer& in, Alteration::KeyClause clause, Alteration& out) {
  in.expect("(");
  do {
    KeyPart part;
    if (in.at("(")) {
      in.skip();
    } else {
      part.column = in.name();
      if (in.accept("(")) {
        part.prefix_length = in.number();
        in.expect(")");
      }
    }
    // The last part may be a period, which stands for two columns that are not named.
    if (in.accept("WITHOUT OVERLAPS")) part.column.clear();
    part.descending = in.at("DESC") && !is_mysql_before(kFirstMysqlWithDescendingKeys, in.context());
    in.accept("ASC|DESC");
    clause.key.parts.push_back(std::move(part));
  } while (in.accept(","));
  in.expect(")");
  check_parts(clause.key.parts.size());
  out.keys.push_back(std::move(clause));
}

bool accept_constraint(Lexer& in, Alteration& out) {
  std::string name;
  bool conditional = false;
  const bool announced = in.accept("CONSTRAINT");
  if (announced) {
    conditional = in.accept("IF NOT EXISTS");
    name = read_constraint_name(in);
  }
  if (in.accept("PRIMARY KEY")) {
    read_key(in, {{.kind = Key::Kind::primary}, conditional}, out);
  } else if (in.accept("UNIQUE")) {
    read_key(in, {{.name = name, .kind = Key::Kind::unique}, conditional}, out);
  } else if (in.at("KEY|INDEX") || in.accept("FULLTEXT|SPATIAL") || (at_vector_key(in) && in.accept("VECTOR"))) {
    read_key(in, {}, out);
  } else if (in.accept("FOREIGN KEY")) {
    read_foreign_key(in, {{.name = name}, conditional}, out);
  } else if (in.at("CHECK") || in.at("PERIOD FOR")) {
    skip_element(in);
  } else {
    if (announced) in.fail("a constraint");
    return false;
  }
  return true;
}

void read_elements(Lexer& in, bool conditional, Alteration& out) {
  in.expect("(");
  do {
    if (!accept_constraint(in, out)) read_column(in, {.conditional = conditional}, out);
  } while (in.accept(","));
  in.expect(")");
}

bool accept_table_option(Lexer& in, Alteration& out) {
  in.accept("DEFAULT");
  if (out.default_encoding.accept(in)) return true;
  if (in.accept("WITH SYSTEM VERSIONING")) {
    out.system_versioned = true;
    return true;
  }
  if (in.accept("DATA|INDEX DIRECTORY") ||
      in.accept("ALGORITHM|AUTOEXTEND_SIZE|AUTO_INCREMENT|AVG_ROW_LENGTH|CHECKSUM|COMMENT|COMPRESSION|CONNECTION|"
                "DELAY_KEY_WRITE|ENCRYPTION|ENGINE|ENGINE_ATTRIBUTE|INSERT_METHOD|KEY_BLOCK_SIZE|LOCK|MAX_ROWS|"
                "MIN_ROWS|PACK_KEYS|PAGE_CHECKSUM|PASSWORD|ROW_FORMAT|SECONDARY_ENGINE|SECONDARY_ENGINE_ATTRIBUTE|"
                "STATS_AUTO_RECALC|STATS_PERSISTENT|STATS_SAMPLE_PAGES|STORAGE|TABLESPACE|TRANSACTIONAL|UNION")) {
    in.accept("=");
    in.skip();
    return true;
  }
  return accept_assignment(in);
}

Table read_table(Lexer& in, const TableName& name) {
  Alteration alteration;
  read_elements(in, false, alteration);
  while (in.accept(",") || accept_table_option(in, alteration)) {
  }
  if (in.accept("PARTITION BY")) {
    while (!in.done() && !in.at("SELECT|TABLE|AS") && !in.at("( SELECT")) in.skip();
  }
  in.accept("START TRANSACTION");
  // A query may follow, and would add its own columns.
  if (!in.done()) in.fail("a table option");

  Table empty{.name = name};
  const Context& context = in.context();
  if (name.database == context.database) {
    empty.charset = context.database_charset == "utf8" ? "utf8mb3" : context.database_charset;
  }
  return alter(empty, alteration).table;
}

}  // namespace tailrace::sql
