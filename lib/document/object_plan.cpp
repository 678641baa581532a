#include "lib/document/object_plan.hpp"

#include <fmt/format.h>

#include <set>

#include "lib/base/nearest.hpp"
#include "lib/document/filter.hpp"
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
    return choices[find_column(table, column, shape.origin, key)];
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

ObjectPlan::Member bind_member(size_t place, const Column& column, const Field& field, const Origin& origin,
                               const std::string& timezone) {
  if (!ValueWriter::fits(column, field.type)) {
    throw SetupError{fmt::format("{}: the `type` of {} does not apply to a column of type {}", origin.at("fields"),
                                 column.name, column.sql_type),
                     fmt::format("change or remove it: {}", columns_that_fit(field.type))};
  }
  const std::string& name = field.as.empty() ? column.name : field.as;
  Buffer key;
  key.push_back(',');
  json::append_string(name, key);
  key.push_back(':');
  return {place, name, std::string{key.view()}, ValueWriter{ValueFormat::of(column, field.type, timezone)}};
}

// Returns why a field cannot have this name, or null if it can.
const char* fault_of(const std::string& name) {
  if (name.find('.') != std::string::npos) return "has a dot, which the sink takes for a path into an object";
  if (name.find_first_not_of(" \t\r\n") == std::string::npos) return "is blank";
  return json::is_utf8(name) ? nullptr : "is not valid UTF-8";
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

ObjectPlan::ObjectPlan(const Shape& shape, const Table& table, const std::string& timezone, Binding binding) {
  std::set<std::string> taken;
  const auto claim = [&](const std::string& name, const std::string& place, const std::string& remedy) {
    const char* fault = taken.insert(name).second ? fault_of(name) : "is used twice";
    if (fault != nullptr) {
      throw SetupError{fmt::format("{}: the field name \"{}\" of {} {}", place, name, table.name.text(), fault),
                       remedy};
    }
    field_names_.push_back(name);
  };

  const std::vector<Choice> choices = choose_columns(shape, table, binding);
  for (size_t place = 0; place < choices.size(); ++place) {
    if (!choices[place].mapped) continue;
    const Column& column = table.columns[place];
    const Field* field = choices[place].field;
    members_.push_back(bind_member(place, column, field != nullptr ? *field : Field{}, shape.origin, timezone));
    mapped_.push_back(place);
    claim(members_.back().name, shape.origin.at("fields"),
          fmt::format("rename it with `as` under `fields`: \"{}\" = {{ as = \"...\" }}", column.name));
  }
  for (const Embed& embed : shape.embeds) {
    claim(embed.field, embed.origin.at("field"), "give the embed another `field`, or rename the column with `as`");
  }

  if (!shape.where.empty()) {
    filter_ = std::make_shared<const Filter>(shape.where, table, shape.origin);
    filter_columns_ = filter_->columns();
    doubts_ = filter_->doubts();
  }
}

std::optional<std::string> ObjectPlan::field_of(size_t place) const {
  const auto member = std::ranges::find(members_, place, &Member::place);
  if (member == members_.end() || member->value.format().type != FieldType::natural) return std::nullopt;
  return member->name;
}

bool ObjectPlan::matches(Row row) const { return !filter_ || filter_->matches(row); }

[[gnu::flatten]] void ObjectPlan::write_members(Row row, Buffer& out) const {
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
