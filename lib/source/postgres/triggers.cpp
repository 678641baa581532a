#include "lib/source/postgres/triggers.hpp"

#include <fmt/format.h>

#include "lib/base/digest.hpp"
#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {
namespace {

constexpr std::string_view kQueueScript = R"(CREATE SCHEMA IF NOT EXISTS tailrace;

-- An insert has no old_keys and a delete no new_keys. With neither, any row may have changed.
CREATE TABLE IF NOT EXISTS tailrace.queue (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  changed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
  schema_name text NOT NULL,
  table_name text NOT NULL,
  old_keys jsonb,
  new_keys jsonb
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

-- The one state that takes entries from the queue. Its turn rises when another takes over.
CREATE TABLE IF NOT EXISTS tailrace.reader (state bigint, pid integer, turn bigint NOT NULL DEFAULT 0);
INSERT INTO tailrace.reader (state) SELECT NULL WHERE NOT EXISTS (SELECT FROM tailrace.reader);
-- In a publication, a table with no key can only be updated with this.
ALTER TABLE tailrace.reader REPLICA IDENTITY FULL;

GRANT USAGE ON SCHEMA tailrace TO {0};
GRANT SELECT, DELETE ON tailrace.queue TO {0};
GRANT SELECT, UPDATE ON tailrace.reader TO {0};
)";

// The expression is looked up at each call, since ALTER TABLE can change it. It is that of the named table and not of
// a partition, as in a SELECT. PostgreSQL allows only its own functions in it, so no other role's code runs.
constexpr std::string_view kVirtualValueScript = R"(
-- A trigger's OLD and NEW hold NULL for a virtual generated column, so this computes its value.
CREATE OR REPLACE FUNCTION tailrace.virtual_value(table_name text, column_name text, source anyelement) RETURNS text
LANGUAGE plpgsql STRICT AS $body$
DECLARE
  expression text;
  printed text;
BEGIN
  SELECT format('CAST(%s AS %s)', pg_get_expr(adbin, adrelid), format_type(atttypid, atttypmod)) INTO STRICT expression
  FROM pg_attribute JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  WHERE attrelid = table_name::regclass AND attname = column_name::name AND attgenerated = 'v';
  EXECUTE format('SELECT format(''%%s'', %1$s) FROM (SELECT ($1).*, $2 AS tableoid) r WHERE num_nulls(%1$s) = 0',
    expression) INTO printed USING source, (SELECT typrelid FROM pg_type WHERE oid = pg_typeof(source));
  RETURN printed;
END
$body$;
)";

constexpr std::string_view kFunctionBody = R"(
DECLARE
  names CONSTANT text[] := ARRAY[{names}]::text[];
  old_values text[];
  new_values text[];
BEGIN
  IF TG_LEVEL = 'ROW' THEN
    BEGIN
      old_values := {old};
      new_values := {new};
    EXCEPTION WHEN OTHERS THEN
      -- A session keeps its plans when a column is retyped, so make a new one. Where a column is gone, record none.
      BEGIN
        EXECUTE {replanned} INTO old_values, new_values USING OLD, NEW;
      EXCEPTION WHEN OTHERS THEN
        old_values := NULL;
      END;
    END;
  END IF;
  INSERT INTO tailrace.queue (schema_name, table_name, old_keys, new_keys) VALUES ({schema}, {table},
    CASE WHEN TG_OP <> 'INSERT' THEN jsonb_object(names, old_values) END,
    CASE WHEN TG_OP <> 'DELETE' THEN jsonb_object(names, new_values) END);
  -- A transaction that has notified cannot be prepared.
  IF current_setting('max_prepared_transactions') = '0' THEN
    PERFORM pg_notify('tailrace', '');
  END IF;
  RETURN NULL;
END
)";

constexpr std::string_view kFunctionScript = R"(
CREATE OR REPLACE FUNCTION {function}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET {settings}
AS {tag}{body}{tag};
)";

// The triggers are enabled ALWAYS, so that they also record rows that come by logical replication.
constexpr std::string_view kTriggersScript = R"(DROP TRIGGER IF EXISTS tailrace_rows ON {table};
DROP TRIGGER IF EXISTS tailrace_truncate ON {table};
CREATE TRIGGER tailrace_rows AFTER INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION {function}();
CREATE TRIGGER tailrace_truncate AFTER TRUNCATE ON {table} EXECUTE FUNCTION {function}();
ALTER TABLE {table} ENABLE ALWAYS TRIGGER tailrace_rows, ENABLE ALWAYS TRIGGER tailrace_truncate;
)";

// Gives whether other tables inherit from $1.$2, whether it and its partitions run the function $3, whether they do so
// for replicated writes too, and that function's text.
constexpr std::string_view kInspection = R"(
  SELECT c.relkind = 'r' AND EXISTS (SELECT FROM pg_inherits WHERE inhparent = c.oid),
    (SELECT count(*) FILTER (WHERE tgrelid = c.oid) = 2 AND bool_and(tgenabled IN ('A', 'O')) FROM pg_trigger
     WHERE tgfoid = p.oid AND (tgrelid = c.oid OR pg_partition_root(tgrelid) = c.oid)),
    (SELECT bool_and(tgenabled = 'A') FROM pg_trigger
     WHERE tgfoid = p.oid AND (tgrelid = c.oid OR pg_partition_root(tgrelid) = c.oid)),
    p.prosrc
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN pg_proc p ON p.proname = $3 AND p.pronamespace = to_regnamespace('tailrace')
  WHERE n.nspname = $1 AND c.relname = $2)";

// The name is a digest, because a schema's name and a table's may not fit into one identifier.
std::string function_name(const TableName& table) { return "record_" + sha256_hex(quote_name(table)).substr(0, 16); }

// format() prints a value as a SELECT does. A cast could run another role's code with the installer's rights.
std::string stored_value(std::string_view row, const std::string& column) {
  return fmt::format("CASE WHEN num_nulls({0}.{1}) = 0 THEN format('%s', {0}.{1}) END", row, quote_name(column));
}

std::string virtual_value(const TableName& table, std::string_view row, const std::string& column) {
  return fmt::format("tailrace.virtual_value({}, {}, {})", quote_text(quote_name(table)), quote_text(column), row);
}

std::string value_of(const Watched& watched, std::string_view row, const std::string& column) {
  return watched.virtual_columns.contains(column) ? virtual_value(watched.table, row, column)
                                                  : stored_value(row, column);
}

std::string values_of(const Watched& watched, std::string_view row) {
  std::vector<std::string> values;
  values.reserve(watched.columns.size());
  for (const std::string& column : watched.columns) values.push_back(value_of(watched, row, column));
  return fmt::format("ARRAY[{}]::text[]", fmt::join(values, ", "));
}

std::string function_body(const Watched& watched) {
  std::vector<std::string> names;
  std::ranges::transform(watched.columns, std::back_inserter(names), quote_text);
  return fmt::format(
      kFunctionBody, fmt::arg("names", fmt::to_string(fmt::join(names, ", "))),
      fmt::arg("old", values_of(watched, "OLD")), fmt::arg("new", values_of(watched, "NEW")),
      fmt::arg("replanned", quote_text("SELECT " + values_of(watched, "($1)") + ", " + values_of(watched, "($2)"))),
      fmt::arg("schema", quote_text(watched.table.database)), fmt::arg("table", quote_text(watched.table.table)));
}

std::string table_script(const Watched& watched) {
  const std::string function = "tailrace." + function_name(watched.table);
  const std::string body = function_body(watched);
  std::string tag = "$body$";
  while (body.find(tag) != body.npos) tag.insert(1, "_");
  std::string script =
      fmt::format(kFunctionScript, fmt::arg("function", function), fmt::arg("tag", tag),
                  fmt::arg("settings", fmt::to_string(fmt::join(kSpellingSettings, " SET "))), fmt::arg("body", body));
  // New triggers lead to a reconcile, which mends what the old ones missed.
  if (watched.state != Watched::State::current && watched.state != Watched::State::outdated &&
      watched.state != Watched::State::wider) {
    script +=
        fmt::format(kTriggersScript, fmt::arg("table", quote_name(watched.table)), fmt::arg("function", function));
  }
  return script;
}

std::set<std::string> virtual_columns_of(Connection& connection, const Table& table) {
  std::set<std::string> names;
  if (std::ranges::none_of(table.columns, &Column::generated)) return names;
  for (auto& row : connection.query("SELECT attname FROM pg_attribute WHERE attrelid = to_regclass($1) AND "
                                    "attgenerated = 'v' AND NOT attisdropped",
                                    {quote_name(table.name)}))
    names.insert(std::move(row.at(0)));
  return names;
}

Watched::State state_of(Connection& connection, const Watched& watched) {
  using enum Watched::State;
  const Rows rows = connection.query(std::string{kInspection},
                                     {watched.table.database, watched.table.table, function_name(watched.table)});
  if (rows.empty()) throw Outage{fmt::format("{} was dropped while it was read", watched.table.text())};
  if (rows[0].at(0) == "t") return inherited;
  if (rows[0].at(1) != "t") return missing;
  if (rows[0].at(2) != "t") return origin_only;
  const std::string& body = rows[0].at(3);
  const auto is_read_as_stored = [&](const auto& column) {
    return body.find(stored_value("OLD", column)) != body.npos;
  };
  if (std::ranges::any_of(watched.virtual_columns, is_read_as_stored)) return records_nulls;
  if (body == function_body(watched)) return current;
  const auto is_recorded = [&](const std::string& column) {
    return body.find(value_of(watched, "OLD", column)) != body.npos;
  };
  return std::ranges::all_of(watched.columns, is_recorded) ? wider : outdated;
}

SetupError problem_of(Watched::State state, const std::string& tables) {
  const std::string install = "run `tailrace triggers install`";
  if (state == Watched::State::missing) return {"the triggers are missing or disabled on " + tables, install};
  if (state == Watched::State::origin_only)
    return {"the triggers on " + tables + " do not fire for replicated writes, as after ENABLE TRIGGER ALL", install};
  if (state == Watched::State::records_nulls)
    return {"the triggers on " + tables + " record NULL for a virtual generated column", install};
  if (state == Watched::State::outdated || state == Watched::State::wider)
    return {"the triggers on " + tables + " record other columns than the rules need", install};
  return {"other tables inherit from " + tables + ", and its triggers would miss their rows",
          "use partitions, or set source.mode = \"poll\""};
}

}  // namespace

std::vector<Watched> inspect_triggers(Connection& connection, const std::map<TableName, TableUse>& uses) {
  std::vector<Watched> all;
  for (const auto& [name, use] : uses) {
    Watched& watched = all.emplace_back(Watched{name, use.key_columns, virtual_columns_of(connection, *use.table)});
    watched.state = state_of(connection, watched);
  }
  return all;
}

std::vector<SetupError> trigger_problems(const std::vector<Watched>& tables,
                                         std::initializer_list<Watched::State> states) {
  std::vector<SetupError> problems;
  for (const Watched::State state : states) {
    std::string names;
    for (const Watched& watched : tables) {
      if (watched.state == state) names += (names.empty() ? "" : ", ") + watched.table.text();
    }
    if (!names.empty()) problems.push_back(problem_of(state, names));
  }
  return problems;
}

std::vector<SetupError> unrecorded_changes(const std::vector<Watched>& tables) {
  using enum Watched::State;
  return trigger_problems(tables, {inherited, missing, origin_only, records_nulls});
}

std::string install_script(const std::vector<Watched>& tables, const std::string& reading_role) {
  std::string script = fmt::format(kQueueScript, quote_name(reading_role));
  if (std::ranges::any_of(tables, [](const Watched& watched) { return !watched.virtual_columns.empty(); }))
    script += kVirtualValueScript;
  for (const Watched& watched : tables) script += table_script(watched);
  return script;
}

// Objects are dropped by name, so that nothing is lost that someone else has put into the schema. Dropping a function
// also drops its triggers.
std::string removal_script() {
  return R"(DO $$
    DECLARE
      recorder regprocedure;
    BEGIN
      FOR recorder IN SELECT oid FROM pg_proc
                      WHERE pronamespace = to_regnamespace('tailrace') AND proname ~ '^record_[0-9a-f]{16}$' LOOP
        EXECUTE format('DROP FUNCTION %s CASCADE', recorder);
      END LOOP;
      DROP FUNCTION IF EXISTS tailrace.virtual_value(text, text, anyelement);
      DROP TABLE IF EXISTS tailrace.queue, tailrace.reader, tailrace.owed;
      BEGIN
        DROP SCHEMA IF EXISTS tailrace;
      EXCEPTION WHEN dependent_objects_still_exist THEN
        NULL;
      END;
    END $$)";
}

}  // namespace tailrace::postgres
