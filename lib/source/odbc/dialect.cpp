#include "lib/source/odbc/dialect.hpp"

#include <re2/re2.h>

namespace tailrace::odbc {
namespace {

using enum Syntax::RowLimit;

// Oracle takes 1,000 values after IN, and SQLite nests an expression 1,000 deep, with a level for each OR.
Syntax plain_syntax(Syntax::RowLimit row_limit, std::string_view clock) {
  return {.row_limit = row_limit,
          .has_tuples = false,
          .longest_list = 500,
          .has_strict_order = row_limit != limit,
          .is_well_known = false,
          .clock = clock};
}

constexpr std::string_view kTestedBoolean = "CASE WHEN {0} THEN 't' WHEN NOT {0} THEN 'f' END";

// Some servers take a backslash as an escape, and others do not.
const Dialect kStandard{.name = "standard",
                        .syntax = plain_syntax(fetch, ""),
                        .backslash = "' || CHR(92) || '",
                        .types = {{"", Type::text},
                                  {"char|character|nchar", Type::text, "RTRIM({0})"},
                                  {"", Type::boolean, kTestedBoolean, "CAST({0} AS BOOLEAN)"},
                                  {"", Type::binary, "{0}", "X'{0}'"},
                                  {"", Type::date, "{0}", "DATE {0}"},
                                  {"", Type::time, "{0}", "TIME {0}"},
                                  {"", Type::datetime, "{0}", "TIMESTAMP {0}"}}};

// Every NUMBER is a decimal, so that NUMBER and NUMBER(10) can be joined. The driver calls the first a float.
const Dialect kOracle{
    .name = "oracle",
    .products = "oracle",
    .syntax = plain_syntax(fetch, "SELECT TO_CHAR(SYS_EXTRACT_UTC(SYSTIMESTAMP), 'YYYY-MM-DD HH24:MI:SS') FROM DUAL"),
    .folds_to_upper_case = true,
    .empty_is_null = true,
    .current_schema = "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM DUAL",
    .session_settings = {"ALTER SESSION SET TIME_ZONE = '+00:00'", "ALTER SESSION SET NLS_NUMERIC_CHARACTERS = '.,'",
                         "ALTER SESSION SET NLS_SORT = BINARY", "ALTER SESSION SET NLS_COMP = BINARY"},
    .types = {
        {"varchar2|nvarchar2", Type::text},
        {"char|nchar", Type::text, "RTRIM({0})"},
        {"clob|nclob|long", Type::text, "{0}", ""},
        {"number|decimal|integer|float", Type::decimal},
        {"binary_double", Type::float64, "TO_CHAR({0})", "TO_BINARY_DOUBLE('{0}')"},
        {"binary_float", Type::float32, "TO_CHAR({0})", "TO_BINARY_FLOAT('{0}')"},
        {"raw", Type::binary, "{0}", "HEXTORAW('{0}')"},
        {"blob|long raw", Type::binary, "{0}", ""},
        {"timestamp", Type::datetime, "SUBSTR(TO_CHAR({0}, 'YYYY-MM-DD HH24:MI:SS.FF9'), 1, 26)", "TIMESTAMP {0}",
         "TO_CHAR({0}, 'YYYY-MM-DD HH24:MI:SS.FF9')", "SUBSTR(TO_CHAR({0}, 'YYYY-MM-DD HH24:MI:SS.FF9'), 1, 26)"},
        {"date", Type::datetime, "TO_CHAR({0}, 'YYYY-MM-DD HH24:MI:SS')", "TO_DATE({0}, 'YYYY-MM-DD HH24:MI:SS')"},
        {"timestamp with time zone|timestamp with local time zone", Type::timestamp,
         "SUBSTR(TO_CHAR(SYS_EXTRACT_UTC({0}), 'YYYY-MM-DD HH24:MI:SS.FF9'), 1, 26)",
         "FROM_TZ(TIMESTAMP {0}, '+00:00')", "TO_CHAR(SYS_EXTRACT_UTC({0}), 'YYYY-MM-DD HH24:MI:SS.FF9')",
         "SUBSTR(TO_CHAR(SYS_EXTRACT_UTC({0}), 'YYYY-MM-DD HH24:MI:SS.FF9'), 1, 26)"}}};

// A constant takes its column's own type: varchar sorts unlike nvarchar, and the ticks of a datetime equal no
// datetime2. A backslash before a line end would join the lines.
const Dialect kSqlServer{
    .name = "sqlserver",
    .products = "sql server",
    .syntax = plain_syntax(top, "SELECT CONVERT(varchar(19), SYSUTCDATETIME(), 121)"),
    .quotes = "[]",
    .backslash = "\\' + N'",
    .current_schema = "SELECT SCHEMA_NAME()",
    .types = {
        {"nvarchar|sysname", Type::text, "{0}", "N{0}"},
        {"nchar", Type::text, "RTRIM({0})", "N{0}"},
        {"varchar", Type::text, "{0}", "CAST(N{0} AS varchar(8000))"},
        {"char", Type::text, "RTRIM({0})", "CAST(N{0} AS varchar(8000))"},
        {"text|ntext|xml|sql_variant|geography|geometry", Type::text, "CAST({0} AS nvarchar(max))", ""},
        {"hierarchyid", Type::text, "CAST({0} AS nvarchar(4000))", "CAST(N{0} AS hierarchyid)"},
        {"bigint|int|smallint|tinyint", Type::integer},
        {"timestamp|rowversion", Type::integer, "CAST({0} AS bigint)", "CAST(CAST({0} AS bigint) AS binary(8))"},
        {"bit", Type::boolean, "CASE {0} WHEN 1 THEN 't' WHEN 0 THEN 'f' END"},
        {"float", Type::float64, "CONVERT(varchar(30), {0}, 3)"},
        {"real", Type::float32, "CONVERT(varchar(30), CAST({0} AS float), 3)", "CAST({0} AS real)"},
        {"varbinary|binary", Type::binary, "{0}", "0x{0}"},
        {"uniqueidentifier", Type::uuid, "LOWER(CAST({0} AS char(36)))", "CAST({0} AS uniqueidentifier)"},
        {"date", Type::date, "CONVERT(varchar(10), {0}, 121)", "CAST({0} AS date)"},
        {"time", Type::time, "CAST({0} AS varchar(15))", "CAST({0} AS time)", "CAST({0} AS varchar(16))"},
        {"datetime2", Type::datetime, "CONVERT(varchar(26), {0}, 121)", "CAST({0} AS datetime2)",
         "CONVERT(varchar(27), {0}, 121)", "CONVERT(varchar(26), {0}, 121)"},
        {"datetime|smalldatetime", Type::datetime, "CONVERT(varchar(23), {0}, 121)",
         "CAST(CAST({0} AS datetime2) AS datetime)"},
        {"datetimeoffset", Type::timestamp, "CONVERT(varchar(26), CAST(SWITCHOFFSET({0}, '+00:00') AS datetime2), 121)",
         "CAST({0} AS datetimeoffset)", "CONVERT(varchar(27), CAST(SWITCHOFFSET({0}, '+00:00') AS datetime2), 121)",
         "CONVERT(varchar(26), CAST(SWITCHOFFSET({0}, '+00:00') AS datetime2), 121)"}}};

const Dialect kDb2{
    .name = "db2",
    .products = "^db2",
    .syntax = plain_syntax(
        fetch,
        "SELECT VARCHAR_FORMAT(CURRENT TIMESTAMP - CURRENT TIMEZONE, 'YYYY-MM-DD HH24:MI:SS') FROM SYSIBM.SYSDUMMY1"),
    .folds_to_upper_case = true,
    .current_schema = "SELECT RTRIM(CURRENT SCHEMA) FROM SYSIBM.SYSDUMMY1",
    .types = {
        {"varchar", Type::text},
        {"char|character|graphic", Type::text, "RTRIM({0})"},
        {"clob|dbclob|xml", Type::text, "{0}", ""},
        {"varbinary|binary", Type::binary, "{0}", "BX'{0}'"},
        {"timestamp", Type::datetime, "VARCHAR_FORMAT({0}, 'YYYY-MM-DD HH24:MI:SS.FF6')", "TIMESTAMP({0}, 12)",
         "VARCHAR_FORMAT({0}, 'YYYY-MM-DD HH24:MI:SS.FF12')", "VARCHAR_FORMAT({0}, 'YYYY-MM-DD HH24:MI:SS.FF6')"}}};

constexpr std::string_view kAsText = "CAST({0} AS text)";

const Dialect kPostgresql{.name = "postgresql",
                          .products = "postgresql",
                          .tokens = query::Dialect::postgresql,
                          .syntax = plain_syntax(limit, "SELECT CAST(LOCALTIMESTAMP AS text)"),
                          .takes_utf16 = false,
                          .current_schema = "SELECT current_schema()",
                          .session_settings = {"SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; "
                                               "SET TimeZone = 'UTC'; SET extra_float_digits = 3; "
                                               "SET row_security = off; SET default_transaction_read_only = on"},
                          .types = {{"text|varchar|bpchar|char|money|bit", Type::text, kAsText},
                                    {"bool", Type::boolean, kTestedBoolean, "'{0}'"},
                                    {"float8", Type::float64, kAsText, "'{0}'"},
                                    {"float4", Type::float32, kAsText, "'{0}'"},
                                    {"json|jsonb", Type::json, kAsText, ""},
                                    {"bytea", Type::binary, "{0}", "decode('{0}', 'hex')"},
                                    {"uuid", Type::uuid, kAsText},
                                    {"date", Type::date, kAsText},
                                    {"time", Type::time, kAsText},
                                    {"timetz|time with time zone", Type::text, kAsText},
                                    {"timestamp", Type::datetime, kAsText},
                                    {"timestamptz|timestamp with time zone", Type::timestamp, kAsText}}};

constexpr std::string_view kAsChar = "CAST({0} AS CHAR)";

const Dialect kMysql{.name = "mysql",
                     .products = "mysql|mariadb",
                     .tokens = query::Dialect::mysql,
                     .syntax = plain_syntax(limit, "SELECT CAST(UTC_TIMESTAMP() AS CHAR)"),
                     .quotes = "``",
                     .calls_schemas_catalogs = true,
                     .current_schema = "SELECT DATABASE()",
                     .session_settings = {"SET time_zone = '+00:00', sql_mode = 'ALLOW_INVALID_DATES', "
                                          "group_concat_max_len = 268435456",
                                          "SET SESSION TRANSACTION READ ONLY"},
                     .types = {{"varchar|char", Type::text},
                               {.names = "enum|set", .type = Type::text, .sorted = "CONCAT({0})"},
                               {"bigint|int|year", Type::integer},
                               {"bit", Type::integer, "CAST({0} AS UNSIGNED)"},
                               {"double", Type::float64, "CAST({0} * 1e0 AS CHAR)"},
                               {"float", Type::float32, "CAST({0} * 1e0 AS CHAR)"},
                               {"json", Type::json, kAsChar, ""},
                               {"uuid", Type::uuid, kAsChar},
                               {"inet4|inet6", Type::text, kAsChar},
                               {"date", Type::date, kAsChar},
                               {"time", Type::time, kAsChar},
                               {"datetime", Type::datetime, kAsChar},
                               {"timestamp", Type::timestamp, kAsChar}}};

// A time is text in any of several forms. It is read as it is, unless it has a zone or too many digits.
const Dialect kSqlite{
    .name = "sqlite",
    .products = "sqlite",
    .syntax = plain_syntax(limit, "SELECT datetime('now')"),
    .is_loosely_typed = true,
    .takes_utf16 = false,
    .types = {{"text|char", Type::text},
              {"integer|int|bigint|int8|unsigned big int", Type::integer},
              {"real|numeric|num|decimal", Type::float64, "CASE typeof({0}) WHEN 'real' THEN quote({0}) ELSE {0} END"},
              {"boolean|bool", Type::boolean,
               "CASE WHEN {0} OR lower({0}) IN ('t', 'true') THEN 't' WHEN {0} IS NOT NULL THEN 'f' END"},
              {"json", Type::json, "{0}", ""},
              {"date", Type::date},
              {"time", Type::time},
              {.names = "datetime|timestamp",
               .type = Type::datetime,
               .selection = "CASE WHEN {0} GLOB '*:*[Z+-]*' OR length({0}) > 26 "
                            "THEN coalesce(strftime('%Y-%m-%d %H:%M:%f', {0}), {0}) ELSE {0} END",
               .rounded = "strftime('%Y-%m-%d %H:%M:%f', {0})"}}};

}  // namespace

const TypeRule* Dialect::rule_named(std::string_view sql_type) const {
  for (const TypeRule& rule : types) {
    for (size_t from = 0, end = 0; from < rule.names.size(); from = end + 1) {
      end = std::min(rule.names.find('|', from), rule.names.size());
      if (rule.names.substr(from, end - from) == sql_type) return &rule;
    }
  }
  return nullptr;
}

const TypeRule& Dialect::rule_for(const Column& column) const {
  if (const TypeRule* named = rule_named(column.sql_type)) return *named;
  for (const auto* rules : {&types, &kStandard.types}) {
    if (const auto found = std::ranges::find(*rules, column.type, &TypeRule::type); found != rules->end())
      return *found;
  }
  return kStandard.types.front();
}

const Dialect& choose_dialect(std::string_view name, const std::string& product) {
  for (const Dialect* dialect : {&kOracle, &kSqlServer, &kDb2, &kPostgresql, &kMysql, &kSqlite}) {
    if (name.empty() ? RE2::PartialMatch(lower_case(product), std::string{dialect->products}) : name == dialect->name)
      return *dialect;
  }
  return kStandard;
}

}  // namespace tailrace::odbc
