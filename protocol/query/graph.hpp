// A query with its names resolved. A view or a CTE appears once for each use.
#pragma once

#include <deque>

#include "protocol/query/limits.hpp"
#include "protocol/query/structure.hpp"
#include "protocol/query/syntax.hpp"

namespace tailrace::query {

struct Block;

// An item after FROM, or the result of a query.
struct Source {
  struct Field {
    std::string name;
    // A stored column of the same type. Null unless each value comes unchanged from a stored column.
    const Column* like = nullptr;
  };

  size_t number = 0;  // Its place in the graph.
  std::string alias;
  std::string database;   // Empty if it cannot be named with one.
  std::string qualifier;  // The SQL that names it before a column.
  std::vector<Field> fields;
  bool open = false;  // It may have further fields, of any name.
  Block* block = nullptr;

  // If it is a stored table, its fields are the table's columns.
  const Table* table = nullptr;
  std::set<std::string> mentioned;
  std::vector<Path> paths;

  // If it is a query, each field with a `like` is the output at the same place of each branch.
  std::vector<Block*> branches;
  bool compares_rows = false;  // It has a set operator other than UNION ALL.
};

// One field of a source.
struct Ref {
  Source* source = nullptr;
  size_t place = 0;

  const Source::Field& field() const { return source->fields[place]; }
  bool operator==(const Ref&) const = default;
  bool operator<(const Ref& other) const {
    return std::pair{source->number, place} < std::pair{other.source->number, other.place};
  }
};

// A column of a join or of a select list. It has no `ref` if it is computed.
struct Output {
  std::string name;
  std::optional<Ref> ref;
};

struct Block {
  // A step that takes rows together. Rows that differ in one of `columns` stay apart.
  struct Grouping {
    std::string_view obstacle;
    std::set<Ref> columns;
  };

  const syntax::Block* written = nullptr;
  bool in_own_text = false;  // It is in no view.
  Block* parent = nullptr;
  std::vector<Output> outputs;
  bool has_star = false;
  bool has_unknown_outputs = false;
  bool distinct = false;
  std::vector<Grouping> groupings;
  std::vector<std::pair<Ref, Ref>> equal;  // In each of its rows, both are equal or both are null.
  std::string_view obstacle;               // Why a link could not enter it.
};

// The query gives the same result if `to` loses each row whose value is in no row of `from`.
struct Edge {
  Ref from;
  Ref to;
};

struct Graph {
  Dialect dialect = Dialect::mysql;
  Budget budget;
  std::deque<Source> sources;
  std::deque<Block> blocks;
  std::vector<Edge> edges;

  Source& add_source(Block* block) {
    budget.spend_on_objects(20);
    return sources.emplace_back(Source{.number = sources.size(), .block = block});
  }
};

}  // namespace tailrace::query
