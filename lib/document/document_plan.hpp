#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/document/id.hpp"
#include "lib/document/member_writer.hpp"
#include "lib/document/object_plan.hpp"

namespace tailrace {

// A rule bound to a table. It writes a row's id, routing and document. ObjectPlan's notes on threads and rows apply.
class DocumentPlan {
 public:
  // Throws SetupError for a mistake in the rule. Even a lenient binding needs the columns of id, routing and where.
  // For `computed`, see ObjectPlan.
  DocumentPlan(const Rule& rule, const Table& table, const std::string& timezone, Binding binding = Binding::strict,
               const Table* computed = nullptr);

  const ObjectPlan& object() const { return object_; }
  // In the order of the id's parts.
  const std::vector<size_t>& id_columns() const { return id_.places(); }
  // The `routing` column, else a join child's parent_id, else none.
  const std::vector<size_t>& routing_columns() const { return routing_columns_; }
  // The columns that name the row's member of a family.
  std::vector<size_t> member_columns() const { return member_ ? member_->places() : std::vector<size_t>{}; }
  // Every column that anything here reads, in rising order.
  const std::vector<size_t>& needed_columns() const { return needed_columns_; }
  // With {table} and {database} filled in.
  const std::string& id_prefix() const { return id_.prefix(); }
  // The top-level fields that the rule owns: columns, computed fields, embeds and the join field.
  const std::vector<std::string>& field_names() const { return field_names_; }
  std::optional<std::string> field_of(size_t place) const { return object_.field_of(place); }
  // Whether every row has a routing, so that the index may require one.
  bool always_routed() const { return always_routed_; }

  bool matches(Row row) const { return object_.matches(row); }

  // These three write raw text, not yet escaped for JSON. A row with no routing or no family writes nothing.
  void write_id(Row row, Buffer& out) const { id_.write(row, out); }
  void write_routing(Row row, Buffer& out) const;
  void write_member(Row row, Buffer& out) const {
    if (member_) member_->write(row, out);
  }
  // Writes an object of the members, then `embedded_members` ("a":{},"b":[] or nothing), then the join field.
  void write_document(Row row, std::string_view embedded_members, Buffer& out) const;

  IdKey key_of(std::string_view id) const { return id_.key_of(id); }

 private:
  void bind_join(const Rule& rule, const Table& table, const std::string& timezone);
  void write_join(Row row, Buffer& out) const;

  ObjectPlan object_;
  IdWriter id_;
  std::optional<ValueFormat> routing_;
  std::optional<MemberWriter> member_;
  std::optional<IdWriter> parent_id_;
  std::string parent_column_;
  std::string join_opening_;  // "kind":{"name":"item"
  std::vector<size_t> routing_columns_;
  std::vector<size_t> needed_columns_;
  std::vector<std::string> field_names_;
  bool always_routed_ = false;
};

}  // namespace tailrace
