#include "lib/document/object_plan.hpp"

#include <fmt/format.h>

#include "lib/base/nearest.hpp"
#include "lib/document/field_names.hpp"
#include "lib/document/filter.hpp"
#include "lib/document/filter_tokens.hpp"
#include "protocol/json/write.hpp"

namespace tailrace {
namespace {

// What the shape says of one column.
struct Choice {
  bool mapped = false;
  const Field* field = nullptr;
};

std::vector<Choice> choose_columns(const Shape& shape, const Table& table, Binding binding) {
  std::vector<Choice> choices(table.columns.size(), Choice{.mapped = shape.columns.empty()});
  Choice ignored{.mapped = true};
  const auto choice_of = [&](const std::string& column, std::string_view key) -> Choice& {
    if (binding == Binding::lenient && !table.find(column)) return ignored = {.mapped = true};
    return choices[find_column(table, column, shape, key)];
  };
  for (const std::string& column : shape.columns) choice_of(column, "columns").mapped = true;
  for (const std::string& column : shape.exclude) choice_of(column, "exclude").mapped = false;
  for (const Field& field : shape.fields) {
    Choice& choice = choice_of(field.column, "fields");
    if (!choice.mapped || choice.field != nullptr) {
      throw SetupError{fmt::format("{}: `fields` names the column {}{}", shape.origin.at("fields"), field.column,
                                   choice.mapped ? " twice" : ", which `columns` or `exclude` leaves out"),
                       "remove one of the two"};
    }
    choice.field = &field;
  }
  return choices;
}

const char* columns_that_fit(FieldType type) {
  switch (type) {
    case FieldType::list: return "list is for text, ENUM and SET";
    case FieldType::boolean: return "boolean is for integers, DECIMAL, BIT, text and ENUM";
    case FieldType::json:
    case FieldType::object: return "json and object are for JSON, text and bytes";
    case FieldType::uuid:
    case FieldType::hex: return "uuid and hex are for bytes and text";
    default: return "epoch_seconds and epoch_millis are for integers";
  }
}

std::string key_for(std::string_view name) {
  Buffer key;
  key.push_back(',');
  json::append_string(name, key);
  key.push_back(':');
  return std::string{key.view()};
}

ObjectPlan::Member bind_member(size_t place, const Column& column, const Field& field, const std::string& at,
                               const std::string& timezone) {
  if (!ValueWriter::fits(column, field.type)) {
    throw SetupError{
        fmt::format("{}: the `type` of {} does not apply to a column of type {}", at, column.name, column.sql_type),
        fmt::format("change or remove it: {}", columns_that_fit(field.type))};
  }
  const std::string& name = field.as.empty() ? column.name : field.as;
  ValueFormat format = ValueFormat::of(column, field.type, timezone);
  if (!field.separator.empty()) format.separator = field.separator;
  return {place, name, key_for(name), ValueWriter{std::move(format)}, field.mapping};
}

// As it stands inside a JSON string.
std::string escaped(std::string_view text) {
  Buffer out;
  json::append_string(text, out);
  return std::string{out.view().substr(1, out.size() - 2)};
}

std::vector<ObjectPlan::Member> bind_computed(const Shape& shape, const Table& table, const Table* computed,
                                              const std::string& timezone) {
  std::vector<ObjectPlan::Member> members;
  size_t cells = 0;
  for (const Computed& field : shape.computed) {
    if (field.sql.empty()) {
      members.push_back(bind_member(SIZE_MAX, {.name = field.column}, field, field.at, timezone));
      members.back().constant =
          expand_id_prefix(field.value, {escaped(table.name.database), escaped(table.name.table)});
    } else if (computed != nullptr) {
      Column column = computed->columns.at(cells);
      column.name = field.column;
      members.push_back(bind_member(table.columns.size() + cells++, column, field, field.at, timezone));
    }
  }
  return members;
}

bool computes(const Shape& shape, const std::string& name) {
  return std::ranges::count(shape.computed, name, &Computed::column) > 0;
}

void refuse_if_computed(const Shape& shape, const Table& table, const std::string& name, const Origin& origin,
                        std::string_view key) {
  if (!computes(shape, name) || table.find(name)) return;
  const bool chooses = key == "columns" || key == "exclude" || key == "fields";
  throw SetupError{fmt::format("{}: `{}` names the computed field {}, and takes only columns of {}", origin.at(key),
                               key, name, table.name.text()),
                   key == "where" ? "put the condition in `where_sql`"
                   : chooses      ? "take it out of there, since its entry under `computed` says all about it"
                                  : "name a column, or read from a query or a view that has this one"};
}

// Returns false, having written nothing, if the member is left out.
bool write_member_value(const ObjectPlan::Member& member, Row row, Buffer& out) {
  if (!member.constant.empty()) {
    out.append(member.constant);
    return true;
  }
  return member.place < row.size() && row[member.place].has_value() && member.value.write(row[member.place], out);
}

}  // namespace

size_t find_column(const Table& table, const std::string& column, const Origin& origin, std::string_view key) {
  if (const auto place = table.find(column)) return *place;
  std::vector<std::string> names;
  names.reserve(table.columns.size());
  for (const Column& each : table.columns) names.push_back(each.name);
  const std::string suggestion = did_you_mean(column, names);
  throw SetupError{fmt::format("{}: `{}` names the column {}, which {} does not have", origin.at(key), key, column,
                               table.name.text()),
                   suggestion.empty() ? fmt::format("its columns are {}", fmt::join(names, ", ")) : suggestion};
}

size_t find_column(const Table& table, const std::string& column, const Shape& shape, std::string_view key) {
  refuse_if_computed(shape, table, column, shape.origin, key);
  return find_column(table, column, shape.origin, key);
}

ObjectPlan::ObjectPlan(const Shape& shape, const Table& table, const std::string& timezone, Binding binding,
                       const Table* computed) {
  bind_members(shape, table, timezone, binding, computed);
  bind_filter(shape, table);
}

ObjectPlan::ObjectPlan(const Embed& embed, const Table& table, const std::string& timezone, Binding binding,
                       const Table* computed) {
  for (const Ordering& ordering : embed.order_by)
    refuse_if_computed(embed, table, ordering.column, embed.origin, "order_by");
  if (embed.pluck.empty()) {
    bind_members(embed, table, timezone, binding, computed);
  } else {
    bind_pluck(embed, table, timezone, binding, computed);
  }
  bind_filter(embed, table);
}

void ObjectPlan::bind_members(const Shape& shape, const Table& table, const std::string& timezone, Binding binding,
                              const Table* computed) {
  FieldNames names{table.name};
  const std::string fields_at = shape.origin.at("fields");
  const std::vector<Choice> choices = choose_columns(shape, table, binding);
  for (size_t place = 0; place < choices.size(); ++place) {
    const Column& column = table.columns[place];
    const Field* field = choices[place].field;
    if (!choices[place].mapped || (field == nullptr && computes(shape, column.name))) continue;
    members_.push_back(bind_member(place, column, field != nullptr ? *field : Field{}, fields_at, timezone));
    mapped_.push_back(place);
    const auto remedy = fmt::format("rename it with `as` under `fields`: \"{}\" = {{ as = \"...\" }}", column.name);
    if (field != nullptr && !field->as.empty()) {
      names.claim_path(field->as, fields_at, remedy);
    } else {
      names.claim(column.name, fields_at, remedy);
    }
  }
  for (const Computed& field : shape.computed) {
    names.claim_path(field.column, field.at, "give it another name, or rename or exclude the other field");
  }
  std::ranges::move(bind_computed(shape, table, computed, timezone), std::back_inserter(members_));
  for (const Embed& embed : shape.embeds) {
    names.claim(embed.field, embed.origin.at("field"),
                "give the embed another `field`, or rename the column with `as`");
    for (const auto& [outer, inner] : embed.through ? embed.through->on : embed.on)
      refuse_if_computed(shape, table, outer, embed.origin, embed.through ? "through" : "on");
  }
  field_names_ = names.at_top();
  const auto has_dot = [](const Member& member) { return member.name.find('.') != std::string::npos; };
  if (!shape.computed.empty() || std::ranges::any_of(members_, has_dot)) arrange_nodes();
}

void ObjectPlan::bind_pluck(const Embed& embed, const Table& table, const std::string& timezone, Binding binding,
                            const Table* computed) {
  if (computes(embed, embed.pluck)) {
    members_ = bind_computed(embed, table, computed, timezone);
    std::erase_if(members_, [&](const Member& member) { return member.name != embed.pluck; });
    arrange_nodes();
  } else {
    const size_t place = find_column(table, embed.pluck, embed.origin, "pluck");
    const Field* field = choose_columns(embed, table, binding)[place].field;
    members_.push_back(bind_member(place, table.columns[place], field != nullptr ? *field : Field{},
                                   embed.origin.at("fields"), timezone));
    mapped_ = {place};
  }
}

void ObjectPlan::bind_filter(const Shape& shape, const Table& table) {
  if (shape.where.empty()) return;
  using enum FilterTokens::Kind;
  for (FilterTokens tokens{shape.where, shape.origin}; !shape.computed.empty() && tokens.peek().kind != end;) {
    const auto token = tokens.next();
    if (token.kind == word || token.kind == quoted_name)
      refuse_if_computed(shape, table, token.text, shape.origin, "where");
  }
  filter_ = std::make_shared<const Filter>(shape.where, table, shape.origin);
  filter_columns_ = filter_->columns();
  doubts_ = filter_->doubts();
}

// An object stands where its first member would.
void ObjectPlan::arrange_nodes() {
  for (size_t member = 0; member < members_.size(); ++member) {
    std::vector<Node>* nodes = &nodes_;
    for (const std::string_view part : split_at_dots(members_[member].name)) {
      const std::string key = key_for(part);
      const auto found = std::ranges::find(*nodes, key, &Node::key);
      nodes = &(found != nodes->end() ? *found : nodes->emplace_back(Node{key, member})).inner;
    }
  }
}

std::optional<std::string> ObjectPlan::field_of(size_t place) const {
  const auto member = std::ranges::find(members_, place, &Member::place);
  if (member == members_.end() || member->value.format().type != FieldType::natural) return std::nullopt;
  return member->name;
}

bool ObjectPlan::matches(Row row) const { return !filter_ || filter_->matches(row); }

std::string ObjectPlan::implied_sql(const FilterSql& sql) const { return filter_ ? filter_->implied_sql(sql) : ""; }

// An object with no value in it is left out, as a NULL is.
[[gnu::noinline]] void ObjectPlan::write_nodes(const std::vector<Node>& nodes, Row row, Buffer& out) const {
  const size_t start = out.size();
  for (const Node& node : nodes) {
    const size_t before = out.size();
    out.append(std::string_view{node.key}.substr(before == start ? 1 : 0));
    if (node.inner.empty()) {
      if (!write_member_value(members_[node.member], row, out)) out.truncate(before);
      continue;
    }
    out.push_back('{');
    const size_t opened = out.size();
    write_nodes(node.inner, row, out);
    out.size() == opened ? out.truncate(before) : out.push_back('}');
  }
}

void ObjectPlan::write_plucked(Row row, Buffer& out) const {
  if (members_.empty() || !write_member_value(members_.front(), row, out)) out.append("null");
}

[[gnu::flatten]] void ObjectPlan::write_members(Row row, Buffer& out) const {
  if (!nodes_.empty()) return write_nodes(nodes_, row, out);
  const size_t start = out.size();
  for (const Member& member : members_) {
    const Cell& cell = row[member.place];
    if (!cell.has_value()) continue;
    const size_t before = out.size();
    std::string_view key = member.key;
    key.remove_prefix(before == start ? 1 : 0);
    out.append(key);
    if (!member.value.write(cell, out)) out.truncate(before);
  }
}

}  // namespace tailrace
