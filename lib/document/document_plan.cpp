#include "lib/document/document_plan.hpp"

#include <fmt/format.h>

#include <array>
#include <set>

#include "lib/base/errors.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

// The metadata fields of Elasticsearch and OpenSearch, which a document cannot have at its top.
constexpr std::array kReservedNames{"_data_stream_timestamp",
                                    "_doc_count",
                                    "_feature",
                                    "_field_names",
                                    "_id",
                                    "_ignored",
                                    "_ignored_source",
                                    "_index",
                                    "_index_mode",
                                    "_inference_fields",
                                    "_nested_path",
                                    "_primary_term",
                                    "_routing",
                                    "_seq_no",
                                    "_size",
                                    "_source",
                                    "_tier",
                                    "_tsid",
                                    "_type",
                                    "_version"};

bool covers_a_key(const Table& table, const std::vector<size_t>& places) {
  const auto covered = [&](size_t place) { return std::ranges::count(places, place) > 0; };
  return std::ranges::any_of(table.keys, [&](const Key& key) {
    return table.identifies_rows(key) && std::ranges::all_of(table.places(key), covered);
  });
}

std::vector<size_t> id_places(const Rule& rule, const Table& table) {
  const bool is_derived = !rule.query.empty() || table.derivation != nullptr;
  if (rule.id.empty()) {
    if (const Key* key = table.row_key()) return table.places(*key);
    if (is_derived) {
      throw SetupError{rule.query.empty() ? fmt::format("{}: the rows of the view {} have no key",
                                                        rule.origin.at("table"), table.name.text())
                                          : rule.origin.at("query") + ": the query's rows have no key",
                       "name their key's columns in `id`"};
    }
    throw SetupError{
        fmt::format("{}: {} has no primary key and no unique key on NOT NULL columns, so its rows have no ids",
                    rule.origin.at("table"), table.name.text()),
        "add a primary key to the table"};
  }
  std::vector<size_t> places;
  places.reserve(rule.id.size());
  for (const std::string& column : rule.id) places.push_back(find_column(table, column, rule, "id"));
  // The key of a query or a view cannot be checked here, because they declare none.
  if (!is_derived && !covers_a_key(table, places)) {
    throw SetupError{
        fmt::format("{}: `id` ({}) covers no unique key on NOT NULL columns of {}, so more than one row could "
                    "have the same id",
                    rule.origin.at("id"), fmt::join(rule.id, ", "), table.name.text()),
        "add the columns of such a key to `id`, or such a key to the table"};
  }
  return places;
}

}  // namespace

DocumentPlan::DocumentPlan(const Rule& rule, const Table& table, const std::string& timezone, Binding binding,
                           const Table* computed)
    : object_{rule, table, timezone, binding, computed},
      id_{expand_id_prefix(rule.id_prefix, table.name), id_places(rule, table), table, timezone},
      field_names_{object_.field_names()} {
  if (!rule.routing.empty()) {
    const size_t place = find_column(table, rule.routing, rule, "routing");
    const Column& column = table.columns[place];
    routing_ = ValueFormat::of(column, FieldType::natural, timezone);
    routing_columns_ = {place};
    always_routed_ = !column.nullable && !key_value_may_be_empty(column);
  }
  if (rule.join) bind_join(rule, table, timezone);
  if (rule.family) member_.emplace(rule, table, timezone);

  for (const std::string& name : field_names_) {
    if (std::ranges::count(kReservedNames, name) == 0) continue;
    throw SetupError{fmt::format("{}: the field name \"{}\" of {} is one that the sink keeps for itself",
                                 rule.origin.at("fields"), name, table.name.text()),
                     fmt::format("rename it with `as` under `fields`: {} = {{ as = \"...\" }}", name)};
  }

  std::set<size_t> needed;
  for (const auto& places :
       {object_.mapped(), object_.filter_columns(), id_.places(), routing_columns_, member_columns()}) {
    needed.insert(places.begin(), places.end());
  }
  if (parent_id_) needed.insert(parent_id_->places().front());
  needed_columns_.assign(needed.begin(), needed.end());
}

void DocumentPlan::bind_join(const Rule& rule, const Table& table, const std::string& timezone) {
  const Join& join = rule.join.value();
  if (std::ranges::count(field_names_, join.field) > 0) {
    throw SetupError{fmt::format("{}: the field name \"{}\" of {} is used twice", rule.origin.at("join"), join.field,
                                 table.name.text()),
                     "give the join another `field`, or rename the column with `as`"};
  }
  field_names_.push_back(join.field);

  Buffer opening;
  json::append_string(join.field, opening);
  opening.append(R"(:{"name":)");
  json::append_string(join.name, opening);
  join_opening_ = opening.view();

  if (join.parent.empty() && id_columns().size() > 1) {
    throw SetupError{fmt::format("{}: the id of {} has several columns, and a child names its parent by one",
                                 rule.origin.at("join"), table.name.text()),
                     "set `id` to a unique NOT NULL column, the one that `parent_id` refers to"};
  }
  if (join.parent.empty()) return;
  const size_t place = find_column(table, join.parent_id, rule, "join");
  parent_column_ = table.columns[place].name;
  parent_id_.emplace(expand_id_prefix(join.parent_id_prefix, table.name), std::vector{place}, table, timezone);
  if (routing_) return;
  // A child must be on its parent's shard, which the parent's id determines.
  routing_columns_ = {place};
  always_routed_ = true;
}

void DocumentPlan::write_routing(Row row, Buffer& out) const {
  if (routing_columns_.empty()) return;
  const Cell& cell = row[routing_columns_.front()];
  if (!cell.has_value()) return;
  if (routing_) {
    write_key_value(*routing_, cell.text, out);
  } else if (parent_id_) {
    parent_id_->write(row, out);
  }
}

void DocumentPlan::write_document(Row row, std::string_view embedded_members, Buffer& out) const {
  out.push_back('{');
  const size_t start = out.size();
  object_.write_members(row, out);
  if (!embedded_members.empty()) {
    if (out.size() > start) out.push_back(',');
    out.append(embedded_members);
  }
  if (!join_opening_.empty()) {
    if (out.size() > start) out.push_back(',');
    write_join(row, out);
  }
  out.push_back('}');
}

void DocumentPlan::write_join(Row row, Buffer& out) const {
  out.append(join_opening_);
  if (parent_id_) {
    if (!row[parent_id_->places().front()].has_value())
      throw BadValue{parent_column_, "is NULL, and a child needs a parent"};
    thread_local Buffer parent;
    parent.clear();
    parent_id_->write(row, parent);
    out.append(R"(,"parent":)");
    json::append_string(parent.view(), out);
  }
  out.push_back('}');
}

}  // namespace tailrace
