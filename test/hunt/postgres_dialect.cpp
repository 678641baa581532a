#include "test/hunt/dialect.hpp"

namespace tailrace::test::hunt {
namespace {

std::vector<Type> postgres_types() {
  const auto* as_bytes = R"sql(({}::text COLLATE "C"))sql";
  const Names small{"-1", "0", "1", "2", "3", "4", "5", "100"};
  const Names fractions{"-1.5", "0", "0.1", "0.3", "1", "1.0", "1.5", "2.7", "100.25"};
  const Names moments{"'1969-12-31 23:59:59'", "'2024-02-29 00:00:00'", "'2024-02-29 10:00:00'",
                      "'2024-02-29 10:00:00.5'", "'2024-10-27 02:30:00'"};
  const auto* days = "DATE '2024-01-01' + n";
  std::vector<Type> types{
      {"integer", "smallint", small, "n"},
      {"integer", "integer", small + Names{"2147483647"}, "n - 70"},
      {"integer", "bigint", small + Names{"9007199254740992", "9007199254740993"}, "n"},
      {"decimal", "numeric(8,2)", fractions, "n / 4.0"},
      {"decimal", "numeric(12,4)", fractions, "n / 4.0"},
      {"long decimal", "numeric", fractions, "n * 0.25"},
      {"float", "real", fractions, "n / 10.0", "({})::text::numeric"},
      {"double", "double precision", fractions + Names{"0.30000000000000004"}, "n / 10.0"},
      {"boolean", "boolean", {"TRUE", "FALSE"}},
      {"bit", "bit(7)", {"0", "1", "2", "100"}, "", "{}::integer", "{}::bit(7)"},
      {"date", "date", {"'0001-01-01'", "'1969-12-31'", "'2024-02-29'", "'2024-03-01'", "'9999-12-31'"}, days},
      {"datetime", "timestamp", moments, days},
      {"datetime", "timestamptz", moments, days},
      {"time", "time", {"'00:00:00'", "'10:00:00'", "'10:00:00.25'", "'23:59:59'"}},
      // A rule's literal for bytes is a bit string here, whose wire format ends in those bytes.
      {"bytes",
       "bytea",
       {"x''", "x'00'", "x'61'", "x'6100'", "x'27'", "x'5c'", "x'ff'"},
       "int4send(n)",
       "{}",
       "substr(varbit_send({}), 5)"},
      {"uuid",
       "uuid",
       {"'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426614174000'",
        "'f47ac10b-58cc-4372-a567-0e02b2c3d479'"},
       "md5(n::text)::uuid",
       as_bytes},
      {"enum", "label", {"'en'", "'3'", "'1'", "'😀'", "'o''k'", "'x:y'"}, "", as_bytes},
      {"inet", "inet", {"'192.0.2.1'", "'192.0.2.0/24'", "'::1'", "'2001:db8::1'"}, "", ""},
      {"interval", "interval", {"'1 day'", "'24 hours'", "'1 mon'", "'30 days'", "'-1 second'"}, "", ""},
      {"array", "integer[]", {"'{}'", "'{1,2}'", "'{NULL,3}'"}, "", "", "{}", ""},
      {"json", "jsonb", {R"('{"a": 1}')", R"('{"a": [2, "é"]}')", "'[]'", "'7'"}, "", "", "{}", ""}};
  for (const std::string base : {"text", "varchar(12)", "char(8)"}) {
    for (const auto* collation : {"", R"( COLLATE "und-x-icu")", " COLLATE loose"}) {
      types.push_back({"text", base + collation, text_values(Repertoire::unicode),
                       "CASE n % 2 WHEN 0 THEN 'k' ELSE 'K' END || n", as_bytes});
    }
  }
  return types;
}

}  // namespace

Dialect postgres_dialect() {
  return {
      .types = postgres_types(),
      .prelude =
          "CREATE TYPE label AS ENUM ('en', '3', '1', '😀', 'o''k', 'x:y');\n"
          "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);",
      // The writer's settings must not show in what the triggers record.
      .sessions = {{"SET TimeZone = 'UTC';"},
                   {"SET DateStyle = 'ISO, MDY';", "SET DateStyle = 'SQL, DMY';"},
                   {"SET IntervalStyle = postgres;", "SET IntervalStyle = sql_standard;"},
                   {"SET extra_float_digits = 1;", "SET extra_float_digits = 0;"},
                   {"SET bytea_output = hex;", "SET bytea_output = escape;"}},
      .hash_partitions = {" PARTITION BY HASH ({key});\n"
                          "CREATE TABLE {table}_p0 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 0);\n"
                          "CREATE TABLE {table}_p1 PARTITION OF {table} FOR VALUES WITH (MODULUS 2, REMAINDER 1);"},
      .range_partitions = {" PARTITION BY RANGE ({key});\n"
                           "CREATE TABLE {table}_p0 PARTITION OF {table} FOR VALUES FROM (MINVALUE) TO (3);\n"
                           "CREATE TABLE {table}_p1 PARTITION OF {table} DEFAULT;"},
      .upserts = {"INSERT INTO {table} ({names}) VALUES ({values}) ON CONFLICT ({keys}) "
                  "DO UPDATE SET {column} = excluded.{column};"},
      .insert_many = "INSERT INTO {table} ({names}) SELECT {values} FROM {numbers} ON CONFLICT DO NOTHING;",
      .retypes = {"ALTER TABLE {table} ALTER {column} TYPE {type};"},
      .rename_column = "ALTER TABLE {table} RENAME {column} TO {name};\n-- @install",
      .replace_key = "ALTER TABLE {table} DROP CONSTRAINT {table}_pkey, ADD PRIMARY KEY ({keys});\n-- @install",
      .replace_generation = "ALTER TABLE {table} ALTER {column} SET EXPRESSION AS {generation};",
      .table_changes = {"TRUNCATE {table};", "SET session_replication_role = replica;", "TRUNCATE {table} CASCADE;",
                        "VACUUM FULL {table};", "ALTER TYPE label RENAME VALUE 'en' TO 'de';",
                        "ALTER TABLE {table} RENAME TO away;\nDELETE FROM away;\nALTER TABLE away RENAME TO {table};",
                        ("ALTER TABLE {table} DISABLE TRIGGER USER;\nDELETE FROM {table};\n"
                         "ALTER TABLE {table} ENABLE TRIGGER USER;\n-- @install")},
      .partition_changes = {"TRUNCATE {table}_p0;", "ALTER TABLE {table} DETACH PARTITION {table}_p0;",
                            "DROP TABLE {table}_p1;", "DELETE FROM {table}_p1;"},
      .reconciles = {"-- @repair"},
      .beginnings = {"-- @sync", "-- @start"},
      .digest = R"sql(hashtext({}::text COLLATE "C")::bigint)sql",
      .set_operators = {"UNION ALL", "UNION", "EXCEPT"},
      .has_full_joins = true};
}

}  // namespace tailrace::test::hunt
