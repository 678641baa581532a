#include "lib/source/structure_reader.hpp"

#include <array>

#include "lib/base/digest.hpp"

namespace tailrace {
namespace {

// Built-in functions that give another result with no write. A gap in this list costs only a warning.
constexpr std::array kUnsteadyFunctions{"age",          "clock_timestamp",   "curdate",       "current_date",
                                        "current_time", "current_timestamp", "curtime",       "gen_random_uuid",
                                        "localtime",    "localtimestamp",    "now",           "rand",
                                        "random",       "random_bytes",      "random_normal", "statement_timestamp",
                                        "sys_guid",     "sysdate",           "timeofday",     "transaction_timestamp",
                                        "utc_date",     "utc_time",          "utc_timestamp", "uuid",
                                        "uuid_short",   "uuid_v4",           "uuid_v7",       "uuidv4",
                                        "uuidv7"};

}  // namespace

void StructureReader::read_query(const Table& result) {
  texts_ = derivation_.select;
  derivation_.structure = query::read_query(derivation_.select, result, database_.dialect(),
                                            [this](const TableName& name) { return resolve(name); });
  note_functions();
}

void StructureReader::read_expressions(const Table& root) {
  auto all = derivation_.expressions;
  if (!derivation_.filter.empty()) all.push_back(derivation_.filter);
  for (const std::string& expression : all) texts_ += expression;
  derivation_.structure =
      query::read_expressions(all, root, database_.dialect(), [this](const TableName& name) { return resolve(name); });
  note_functions();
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

void StructureReader::note_functions() {
  for (const TableName& function : derivation_.structure.functions) {
    if (const auto stored = database_.describe_function(function)) {
      derivation_.stored_functions.insert({stored->name.database, lower_case(stored->name.table)});
      versions_ += stored->version;
    } else if (std::ranges::count(kUnsteadyFunctions, function.table) > 0) {
      derivation_.unsteady_functions.insert(function.table);
    }
  }
  // With an argument, this function only converts.
  if (lower_case(texts_).find("unix_timestamp()") != std::string::npos)
    derivation_.unsteady_functions.insert("unix_timestamp");
  if (!versions_.empty()) derivation_.version = sha256_hex(versions_).substr(0, 16);
}

}  // namespace tailrace
