#include "protocol/sql/alter_table.hpp"

#include <set>
#include <utility>

#include "protocol/sql/definitions.hpp"

namespace tailrace::sql {
namespace {

using Object = Alteration::Object;

class AlterReader {
 public:
  AlterReader(Lexer& in, const TableName& name) : in_{in}, name_{name} {}

  Effects read(bool ignore) && {
    if (ignore) rows_changed("ALTER IGNORE");
    while (!in_.done()) {
      if (!in_.accept(",") && !accept_storage_clause() && !accept_definition_clause() && !accept_idle_clause() &&
          !accept_table_option(in_, alteration_)) {
        in_.fail("a clause of ALTER TABLE");
      }
    }
    for (auto& clause : alteration_.columns) {
      clause.definition.has_default |= given_defaults_.contains(lower_case(clause.definition.column.name));
    }
    effects_.insert(effects_.begin(), Altered{name_, std::make_shared<Alteration>(std::move(alteration_))});
    if (new_name_ && *new_name_ != name_) effects_.emplace_back(Renamed{name_, *new_name_});
    return std::move(effects_);
  }

 private:
  void rows_changed(std::string reason) { effects_.emplace_back(RowsChanged{name_, std::move(reason)}); }

  // Skips to the end of the statement, and returns whether the skipped text had the phrase.
  bool skip_rest(std::string_view phrase = ";") {
    bool seen = false;
    for (; !in_.done(); in_.next()) seen = seen || in_.at(phrase);
    return seen;
  }

  // Reads a clause on partitions, tablespaces or engines. These may change rows, but not columns.
  bool accept_storage_clause() {
    for (const char* phrase : {"DROP PARTITION", "TRUNCATE PARTITION", "REPAIR PARTITION", "DISCARD PARTITION",
                               "IMPORT PARTITION", "DISCARD TABLESPACE", "IMPORT TABLESPACE"}) {
      if (!in_.accept(phrase)) continue;
      rows_changed(phrase);
      skip_rest();
      return true;
    }
    if (in_.accept("ENGINE")) {
      in_.accept("=");
      const std::string engine = lower_case(in_.name_or_string());
      if (engine != "innodb" && engine != "myisam" && engine != "aria") rows_changed("ENGINE=" + engine);
      return true;
    }
    if (in_.accept("EXCHANGE PARTITION")) {
      in_.name();
      in_.expect("WITH TABLE");
      rows_changed("EXCHANGE PARTITION");
      effects_.emplace_back(RowsChanged{in_.table_name(), "EXCHANGE PARTITION"});
    } else if (in_.accept("CONVERT PARTITION")) {
      in_.name();
      in_.expect("TO TABLE");
      const TableName other = in_.table_name();
      rows_changed("CONVERT PARTITION");
      effects_.emplace_back(Created{.name = other, .like = name_});
      effects_.emplace_back(RowsChanged{other, "CONVERT PARTITION"});
    } else if (in_.accept("CONVERT TABLE")) {
      rows_changed("CONVERT TABLE");
      effects_.emplace_back(Dropped{in_.table_name()});
    } else if (in_.accept("REORGANIZE PARTITION")) {
      // Rows whose value the new lists leave out are deleted.
      if (skip_rest("VALUES IN")) rows_changed("REORGANIZE PARTITION");
    } else if (!in_.accept("ADD|COALESCE|ANALYZE|CHECK|OPTIMIZE|REBUILD PARTITION") && !in_.accept("PARTITION BY") &&
               !in_.accept("REMOVE|UPGRADE PARTITIONING")) {
      return false;
    }
    skip_rest();
    return true;
  }

  bool accept_definition_clause() {
    if (in_.at("ADD|DROP SYSTEM VERSIONING")) in_.fail("a change that keeps the table's hidden columns");
    if (in_.accept("ADD")) {
      add();
    } else if (in_.at("CHANGE|MODIFY")) {
      redefine();
    } else if (in_.accept("DROP")) {
      drop();
    } else if (in_.accept("RENAME")) {
      rename();
    } else if (in_.accept("CONVERT TO")) {
      if (!alteration_.conversion.accept(in_)) in_.fail("CHARACTER SET");
      if (in_.at("COLLATE")) alteration_.conversion.accept(in_);
    } else {
      return false;
    }
    return true;
  }

  bool accept_idle_clause() {
    if (in_.accept("FORCE|SECONDARY_LOAD|SECONDARY_UNLOAD") || in_.accept("DISABLE|ENABLE KEYS") ||
        in_.accept("WITH|WITHOUT VALIDATION")) {
      return true;
    }
    if (in_.accept("ORDER BY")) {
      skip_rest();
      return true;
    }
    // An ALTER clause sets a default, a column's or key's visibility, or whether a check is enforced.
    if (!in_.accept("ALTER")) return false;
    in_.accept("COLUMN");
    in_.accept("IF EXISTS");
    if (const std::string name = in_.name(); in_.at("SET DEFAULT")) given_defaults_.insert(lower_case(name));
    while (!in_.done() && !in_.at(",")) in_.skip();
    return true;
  }

  void add() {
    if (!in_.accept("COLUMN") && accept_constraint(in_, alteration_)) return;
    const bool conditional = in_.accept("IF NOT EXISTS");
    if (in_.at("(")) {
      read_elements(in_, conditional, alteration_);
    } else {
      read_column(in_, {.conditional = conditional}, alteration_);
    }
  }

  void redefine() {
    const bool names_twice = in_.at("CHANGE");
    in_.next();
    in_.accept("COLUMN");
    const bool conditional = in_.accept("IF EXISTS");
    std::string old_name = names_twice ? in_.name() : Lexer{in_}.name();
    read_column(in_, {.replaces = std::move(old_name), .conditional = conditional}, alteration_);
  }

  void drop() {
    if (in_.accept("PRIMARY KEY")) {
      alteration_.names.push_back({.object = Object::key, .name = "PRIMARY"});
      return;
    }
    const bool kept = !in_.accept("CHECK") && !in_.accept("PERIOD FOR");
    Object object = Object::column;
    if (in_.accept("INDEX|KEY")) {
      object = Object::key;
    } else if (in_.accept("FOREIGN KEY")) {
      object = Object::foreign_key;
    } else if (in_.accept("CONSTRAINT")) {
      object = Object::constraint;
    } else {
      in_.accept("COLUMN");
    }
    const bool conditional = in_.accept("IF EXISTS");
    std::string name = in_.name();
    in_.accept("RESTRICT|CASCADE");
    if (kept) alteration_.names.push_back({.object = object, .name = std::move(name), .conditional = conditional});
  }

  void rename() {
    const Object object = in_.at("COLUMN") ? Object::column : Object::key;
    if (!in_.accept("COLUMN|INDEX|KEY")) {
      in_.accept("TO|AS|=");
      new_name_ = in_.table_name();
      return;
    }
    const bool conditional = in_.accept("IF EXISTS");
    std::string name = in_.name();
    in_.expect("TO");
    alteration_.names.push_back({object, std::move(name), in_.name(), conditional});
  }

  Lexer& in_;
  const TableName& name_;
  Alteration alteration_;
  Effects effects_;
  std::optional<TableName> new_name_;
  std::set<std::string> given_defaults_;  // A default fills a column that the same statement adds.
};

}  // namespace

Effects read_alter_table(Lexer& in, const TableName& name, bool ignore) { return AlterReader{in, name}.read(ignore); }

void skip_lock_wait(Lexer& in) {
  if (!in.accept("NOWAIT") && in.accept("WAIT")) in.skip();
}

}  // namespace tailrace::sql
