#include "lib/document/member_writer.hpp"

#include <fmt/format.h>

#include "lib/base/errors.hpp"

#include "lib/document/bad_value.hpp"
#include "lib/document/calendar.hpp"
#include "lib/document/id.hpp"
#include "lib/document/object_plan.hpp"

namespace tailrace {
namespace {

FieldType date_type_of(const Rule& rule, const Column& column) {
  for (const Field& field : rule.fields) {
    const bool is_epoch = field.type == FieldType::epoch_seconds || field.type == FieldType::epoch_millis;
    if (is_epoch && equal_ignoring_case(field.column, column.name) && !column.array) return field.type;
  }
  if (!column.array && (column.type == Type::date || column.type == Type::datetime || column.type == Type::timestamp))
    return FieldType::natural;
  throw SetupError{
      fmt::format("{}: {} is {}, and so has no date to format", rule.origin.at("index"), column.name, column.sql_type),
      fmt::format("write {{{}}}, or give it the type epoch_seconds or epoch_millis under `fields`", column.name)};
}

}  // namespace

MemberWriter::MemberWriter(const Rule& rule, const Table& table, const std::string& timezone) : alias_{rule.index} {
  for (IndexPattern::Part& given : rule.family.value().pattern.parts_for(table.name)) {
    Part& part = parts_.emplace_back(Part{std::move(given)});
    if (part.kind == Part::Kind::text) continue;
    part.place = places_.emplace_back(find_column(table, part.text, rule, "index"));
    const Column& column = table.columns[part.place];
    part.writer.emplace(ValueFormat::of(
        column, part.kind == Part::Kind::date ? date_type_of(rule, column) : FieldType::natural, timezone));
  }
}

std::string MemberWriter::text_of(const Part& part, const ValueWriter& writer, const Cell& cell) {
  if (!cell.has_value()) writer.format().refuse("is NULL, and so names no index");
  thread_local Buffer text;
  text.clear();
  if (part.kind == Part::Kind::value) {
    write_key_value(writer.format(), cell.text, text);
    if (text.empty()) writer.format().refuse("is empty, and so names no index");
    return lower_case_name(text.view());
  }
  // The date is taken from what a document would hold, which is a JSON string in UTC.
  const auto moment = writer.write(cell, text)
                          ? Moment::parse(text.view(1).substr(0, text.view(1).find_first_of("Z\"")))
                          : std::nullopt;
  if (!moment || !moment->exists()) writer.format().refuse("is not a real date, and so names no index");
  return format_date(part.format, cctz::civil_hour{moment->civil()});
}

void MemberWriter::write(Row row, Buffer& out) const {
  const size_t start = out.size();
  for (const Part& part : parts_) out.append(part.writer ? text_of(part, *part.writer, row[part.place]) : part.text);
  if (const auto name = out.view(start); can_name_member(name) && name != alias_) return;
  std::vector<std::string> columns;
  for (const Part& part : parts_) {
    if (part.writer) columns.push_back(part.text);
  }
  throw BadValue{columns.empty() ? "{table}" : fmt::to_string(fmt::join(columns, " or ")),
                 fmt::format("gives a name that no index of {} may have", alias_)};
}

}  // namespace tailrace
