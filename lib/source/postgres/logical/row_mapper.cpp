#include "lib/source/postgres/logical/row_mapper.hpp"

#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

Cell spelled(const Column& column, const Cell& printed, Buffer& scratch) {
  return printed.has_value() ? Cell::of(spell_as_cell(column, printed.text, scratch)) : printed;
}

}  // namespace

void RowMapper::set_members(Members members) {
  members_ = std::move(members);
  mappings_.clear();
}

void RowMapper::begin(bool is_current) {
  is_ordered_ = is_current;
  receiver_.begin(is_current ? Receiver::Transaction::ordinary : Receiver::Transaction::unordered);
}

// A column stays unknown if the log lacks it, as it does a virtual one, or has it with another type.
RowMapper::Mapping RowMapper::mapping_of(const pgoutput::Relation& relation) const {
  const auto found = members_.find(relation.oid);
  if (found == members_.end()) return {};
  const Member& member = found->second;
  Mapping mapping{receiver_.table(member.root), member.defers_keys};
  if (mapping.table == nullptr) return mapping;
  const auto& columns = mapping.table->table().columns;
  mapping.is_mapped.resize(columns.size());
  mapping.before.resize(columns.size());
  mapping.after.resize(columns.size());
  for (const size_t place : mapping.table->wanted()) {
    const auto logged = std::ranges::find(relation.attributes, columns[place].name, &pgoutput::Attribute::name);
    const auto type = member.types.find(columns[place].name);
    if (logged == relation.attributes.end() || type == member.types.end() ||
        type->second != std::pair{logged->type, logged->modifier})
      continue;
    mapping.fields.push_back({static_cast<size_t>(logged - relation.attributes.begin()), place});
    mapping.is_mapped[place] = true;
  }
  return mapping;
}

void RowMapper::take(const pgoutput::Change& change) {
  auto found = mappings_.find(change.relation->oid);
  if (found == mappings_.end()) found = mappings_.emplace(change.relation->oid, mapping_of(*change.relation)).first;
  Mapping& mapping = found->second;
  if (mapping.table == nullptr) return;
  // With a deferred key, a row may leave an id that another row has taken already.
  if (mapping.defers_keys && is_ordered_) begin(false);

  const bool has_before = change.kind != pgoutput::Change::Kind::insert;
  const bool has_after = change.kind != pgoutput::Change::Kind::erase;
  const auto& columns = mapping.table->table().columns;
  for (auto& [from, to, old_text, new_text] : mapping.fields) {
    if (has_before) mapping.before[to] = spelled(columns[to], change.before[from], old_text);
    if (has_after) mapping.after[to] = spelled(columns[to], change.after[from], new_text);
  }
  // The log leaves out the value of a mapped column only if it is unchanged.
  const auto assigned = [&mapping](size_t place) { return !mapping.is_mapped[place]; };
  mapping.table->apply({has_before ? Row{mapping.before} : Row{}, has_after ? Row{mapping.after} : Row{}, assigned},
                       TableReceiver::Cascades::reported);
}

void RowMapper::take(const pgoutput::Truncate& truncate) {
  for (const uint32_t oid : truncate.oids) {
    const auto found = members_.find(oid);
    if (found == members_.end()) continue;
    receiver_.suspect(found->second.root, Receiver::Suspicion::rows, found->second.name.text() + " was truncated");
  }
}

}  // namespace tailrace::postgres
