#include "lib/source/structure_reader.hpp"

#include <array>

#include "lib/base/digest.hpp"
#include "protocol/query/text.hpp"

namespace tailrace {
namespace {

// A gap in these lists costs only a warning.
constexpr std::string_view kClockFunctions =
    "age clock_timestamp curdate current_date current_time current_timestamp curtime localtime localtimestamp now "
    "statement_timestamp sysdate timeofday transaction_timestamp utc_date utc_time utc_timestamp";
constexpr std::string_view kRandomFunctions =
    "gen_random_uuid rand random random_bytes random_normal sys_guid uuid uuid_short uuid_v4 uuid_v7 uuidv4 uuidv7";
constexpr std::string_view kEpochFunctions = "from_unixtime to_timestamp unix_timestamp";
// These read the clock too. With an argument, unix_timestamp only converts.
constexpr std::array kClockPhrases{"unix_timestamp()", "'now'::", "'today'::", "'tomorrow'::", "'yesterday'::"};

std::string without_spaces(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text;
}

}  // namespace

void StructureReader::read_query(const Table& result) {
  if (!database_.syntax().is_well_known) return;
  texts_ = derivation_.select;
  derivation_.structure = query::read_query(derivation_.select, result, database_.dialect(),
                                            [this](const TableName& name) { return resolve(name); });
  note_what_may_change();
}

void StructureReader::read_expressions(const Table& root) {
  if (!database_.syntax().is_well_known) return;
  auto all = derivation_.expressions;
  if (!derivation_.filter.empty()) all.push_back(derivation_.filter);
  for (const std::string& expression : all) texts_ += expression;
  derivation_.structure =
      query::read_expressions(all, root, database_.dialect(), [this](const TableName& name) { return resolve(name); });
  note_what_may_change();
}

std::optional<query::Relation> StructureReader::resolve(const TableName& written) {
  if (const auto known = resolved_.find(written); known != resolved_.end()) return known->second;
  auto& relation = resolved_[written];
  const TableName name = database_.locate(written);
  derivation_.relations.insert(name);
  if (auto table = stored_(name)) return relation = query::Relation{std::move(table)};
  const auto view = database_.describe_view(name);
  if (!view) return relation;
  texts_ += view->text;
  versions_ += view->text + view->version;
  Table table{name};
  try {
    table.columns = database_.describe_query("SELECT * FROM " + database_.relation(name));
  } catch (const SetupError&) {
    // The view is broken, or only its definer may read it. Either way its definition tells which tables matter.
  }
  return relation = query::Relation{std::make_shared<const Table>(std::move(table)), true, view->text};
}

void StructureReader::note_what_may_change() {
  const std::string text = without_spaces(lower_case(texts_));
  note_functions(text);
  note_zone(text);
}

void StructureReader::note_functions(const std::string& text) {
  for (const TableName& function : derivation_.structure.functions) {
    if (const auto stored = database_.describe_function(function)) {
      derivation_.stored_functions.insert({stored->name.database, lower_case(stored->name.table)});
      versions_ += stored->version;
    } else if (query::is_among(function.table, kClockFunctions) || query::is_among(function.table, kRandomFunctions)) {
      derivation_.unsteady_functions.insert(function.table);
    }
  }
  for (const std::string_view phrase : kClockPhrases) {
    if (text.find(phrase) != std::string::npos)
      derivation_.unsteady_functions.emplace(phrase.substr(0, phrase.find_first_of("(:")));
  }
  if (!versions_.empty()) derivation_.version = sha256_hex(versions_).substr(0, 16);
}

void StructureReader::note_zone(const std::string& text) {
  // Whoever converts between zones has thought of it.
  if (text.find("convert_tz(") != std::string::npos || text.find("attimezone") != std::string::npos) return;
  for (const TableName& function : derivation_.structure.functions) {
    derivation_.depends_on_zone |=
        query::is_among(function.table, kClockFunctions) || query::is_among(function.table, kEpochFunctions);
  }
  for (const query::Read& read : derivation_.structure.reads) {
    const auto table = stored_(read.table);
    if (!table) continue;
    derivation_.depends_on_zone |= std::ranges::any_of(table->columns, [&](const Column& column) {
      return column.type == Type::timestamp && read.columns.contains(column.name);
    });
  }
}

}  // namespace tailrace
