#include <fmt/format.h>

#include "test/hunt/dialect.hpp"

namespace tailrace::test::hunt {
namespace {

constexpr auto kAsBytes = "CAST(CONVERT({} USING utf8mb4) AS BINARY)";

std::vector<Type> mysql_numbers() {
  const Names small{"0", "1", "2", "3", "4", "5", "100"};
  const Names fractions{"-1.5", "0", "0.1", "0.3", "1", "1.5", "2.7", "100.25"};
  return {{"integer", "TINYINT", Names{"-128", "-1"} + small},
          {"integer", "SMALLINT(5) UNSIGNED ZEROFILL", small + Names{"65535"}, "n"},
          {"integer", "MEDIUMINT", Names{"-8388608", "-1"} + small, "n - 70"},
          {"integer", "INT", small, "n"},
          {"integer", "INT UNSIGNED", small + Names{"2147483648", "4294967295"}, "n"},
          {"integer", "BIGINT", Names{"-9223372036854775808", "9007199254740992", "9007199254740993"} + small, "n"},
          {"unsigned", "BIGINT UNSIGNED", small + Names{"18446744073709551614", "18446744073709551615"},
           "18446744073709551000 + n"},
          {"decimal", "DECIMAL(8,2)", fractions, "n / 4"},
          {"decimal", "DECIMAL(12,4)", fractions, "n / 8"},
          {"long decimal", "DECIMAL(30,10)",
           fractions + Names{"12345678901234567890.0000000001", "12345678901234567890.0000000002"}, "n / 8"},
          {"float", "FLOAT", fractions, "n / 10", "(CONCAT({}) + 0e0)"},
          {"double", "DOUBLE", fractions + Names{"0.30000000000000004"}, "n / 10"},
          {"bit", "BIT(7)", small, "", "({} + 0)"},
          {"bit", "BIT(33)", small + Names{"4294967296"}, "n", "({} + 0)"},
          {"year", "YEAR", {"0", "1901", "1970", "2000", "2024", "2155"}, "1950 + n", "({} + 0)"}};
}

std::vector<Type> mysql_times() {
  const Names moments{"'1970-01-02 00:00:00'", "'2024-02-29 00:00:00'", "'2024-02-29 10:00:00'",
                      "'2024-10-27 02:30:00'", "'2038-01-19 03:14:07'"};
  const Names fractions{"'2024-02-29 10:00:00.5'", "'2024-02-29 10:00:00.001'"};
  const Names times{"'-838:59:59'", "'-00:00:01'", "'00:00:00'", "'10:00:00'", "'100:00:00'"};
  const auto* series = "'2024-01-01' + INTERVAL n DAY";
  return {{"date", "DATE", {"'1000-01-01'", "'1969-12-31'", "'2024-02-29'", "'2024-03-01'", "'9999-12-31'"}, series},
          {"datetime", "DATETIME", moments + Names{"'9999-12-31 23:59:59'"}, series},
          {"datetime", "DATETIME(6)", moments + fractions, series},
          {"datetime", "TIMESTAMP", moments, series},
          {"datetime", "TIMESTAMP(3)", moments + fractions, series},
          {"time", "TIME", times, "SEC_TO_TIME(n - 70)", "CAST({} AS TIME(6))"},
          {"time", "TIME(2)", times + Names{"'-00:00:00.5'", "'10:00:00.25'"}, "", "CAST({} AS TIME(6))"}};
}

std::vector<Type> mysql_texts(const std::string& kind) {
  using enum Repertoire;
  std::vector<std::pair<std::string, Repertoire>> collations{
      {"ascii_general_ci", ascii},     {"latin1_swedish_ci", latin1},   {"latin1_german2_ci", latin1},
      {"latin1_bin", latin1},          {"utf8_general_ci", bmp},        {"ucs2_general_ci", bmp},
      {"utf8mb4_general_ci", unicode}, {"utf8mb4_unicode_ci", unicode}, {"utf8mb4_bin", unicode},
      {"utf16_unicode_ci", unicode}};
  if (kind == "mariadb") {
    for (const auto* name : {"utf8mb4_nopad_bin", "utf8mb4_general_nopad_ci", "utf8mb4_uca1400_nopad_ai_ci"})
      collations.emplace_back(name, unicode);
  } else if (kind != "mysql-5.7") {
    for (const auto* name : {"utf8mb4_0900_ai_ci", "utf8mb4_0900_as_cs", "utf8mb4_0900_bin"})
      collations.emplace_back(name, unicode);
  }
  std::vector<Type> types;
  for (const auto& [collation, repertoire] : collations) {
    for (const std::string base : {"VARCHAR(12)", "VARCHAR(70)", "CHAR(8)", "TEXT"}) {
      types.push_back({"text", fmt::format("{} COLLATE {}", base, collation), text_values(repertoire),
                       "CONCAT(IF(n % 2, 'k', 'K'), n DIV 3, ELT(1 + n % 3, '', '\t', ' '))", kAsBytes, "{}",
                       base == "TEXT" ? "{}(10)" : "{}"});
    }
  }
  return types;
}

std::vector<Type> mysql_labels() {
  std::vector<Type> types;
  for (const Names& labels :
       {Names{"'en'", "'de'", "'fr'"}, Names{"'fr'", "'en'", "'de'", "'it'"}, Names{"'EN'", "'de'", "'é'", "'o''k'"},
        Names{"'3'", "'2'", "'1'", "'0'"}, Names{"'😀'", "'en'", "'a😁'", "'x:y'"}}) {
    const auto list = fmt::to_string(fmt::join(labels, ","));
    types.push_back({"enum", fmt::format("ENUM({})", list), labels, "", kAsBytes});
    const auto both = replace_all(labels[0] + labels[1], "''", ",");
    types.push_back({"set", fmt::format("SET({})", list), Names{"''", both} + labels, "", kAsBytes});
  }
  return types;
}

std::vector<Type> mysql_others(const std::string& kind) {
  const Names bytes{"x''", "x'00'", "x'61'", "x'41'", "x'6100'", "x'6120'", "x'27'", "x'5c'", "x'ff'"};
  std::vector<Type> types{{"bytes", "VARBINARY(8)", bytes, "CHAR(n + 100)"},
                          {"bytes", "BINARY(3)", bytes, "CHAR(n + 100)"},
                          {"bytes", "BLOB", bytes, "CHAR(n + 100)", "{}", "{}", "{}(8)"},
                          {"json", "JSON", {R"('{"a": 1}')", R"('{"a": [2, "é"]}')", "'[]'", "'7'"}, "", "", "{}", ""}};
  if (kind != "mariadb") return types;
  types.push_back({"uuid",
                   "UUID",
                   {"'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426614174000'",
                    "'023e4567-e89b-12d3-a456-526614174000'", "'f47ac10b-58cc-4372-a567-0e02b2c3d479'"},
                   "CONCAT(LPAD(n, 8, '0'), '-0000-1000-8000-', LPAD(200 - n, 12, '0'))",
                   kAsBytes});
  types.push_back(
      {"inet", "INET6", {"'::'", "'::1'", "'2001:db8::1'", "'::ffff:192.0.2.1'"}, "CONCAT('1::', n)", kAsBytes});
  return types;
}

}  // namespace

Dialect mysql_dialect(const std::string& kind) {
  Dialect dialect{
      .sessions = {{"SET time_zone = '+00:00';"},
                   {"SET sql_mode = DEFAULT;", "SET sql_mode = DEFAULT;", "SET sql_mode = '';"},
                   {"SET binlog_row_image = FULL;", "SET binlog_row_image = FULL;", "SET binlog_row_image = MINIMAL;",
                    "SET binlog_row_image = NOBLOB;"}},
      .server_flags = {{"--default-time-zone=+00:00", "--default-time-zone=+05:30"},
                       {"--binlog-checksum=CRC32", "--binlog-checksum=NONE"},
                       {"--transaction-isolation=REPEATABLE-READ", "--transaction-isolation=READ-COMMITTED"}},
      .hash_partitions = {" PARTITION BY KEY ({key}) PARTITIONS 3;"},
      .range_partitions = {" PARTITION BY RANGE ({key}) (PARTITION p0 VALUES LESS THAN (2), "
                           "PARTITION p1 VALUES LESS THAN (5), PARTITION p2 VALUES LESS THAN MAXVALUE);"},
      .upserts =
          {"REPLACE INTO {table} ({names}) VALUES ({values});",
           "INSERT INTO {table} ({names}) VALUES ({values}) ON DUPLICATE KEY UPDATE {column} = VALUES({column});"},
      .insert_many = "INSERT IGNORE INTO {table} ({names}) SELECT {values} FROM {numbers};",
      .retypes = {"ALTER TABLE {table} MODIFY {column} {type} {nullity};",
                  "ALTER TABLE {table} CHANGE {column} {column} {type} {nullity} FIRST;"},
      .rename_column = "ALTER TABLE {table} CHANGE {column} {name} {type} {nullity};",
      .replace_key = "ALTER TABLE {table} DROP PRIMARY KEY, ADD PRIMARY KEY ({keys});",
      .replace_generation = "ALTER TABLE {table} MODIFY {definition};",
      .table_changes = {"TRUNCATE {table};", "SET foreign_key_checks = 0;", "ALTER TABLE {table} ENGINE = MyISAM;",
                        "SET foreign_key_checks = 0; TRUNCATE {table}; SET foreign_key_checks = 1;",
                        "ALTER TABLE {table} FORCE;",
                        "ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;",
                        "ALTER TABLE {table} CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci;",
                        "ALTER TABLE {table} DEFAULT CHARACTER SET latin1;",
                        "RENAME TABLE {table} TO away;\nDELETE FROM away LIMIT 1;\nRENAME TABLE away TO {table};",
                        ("CREATE TABLE fresh LIKE {table};\nRENAME TABLE {table} TO stale, fresh TO {table};\n"
                         "DROP TABLE stale;"),
                        "CREATE TEMPORARY TABLE {table} (x INT); ALTER TABLE {table} ADD y INT; DROP TABLE {table};",
                        "FLUSH BINARY LOGS;"},
      .partition_changes = {"ALTER TABLE {table} TRUNCATE PARTITION p0;", "ALTER TABLE {table} DROP PARTITION p1;",
                            "ALTER TABLE {table} COALESCE PARTITION 1;", "ALTER TABLE {table} REMOVE PARTITIONING;",
                            ("CREATE TABLE spare LIKE {table};\nALTER TABLE spare REMOVE PARTITIONING;\n"
                             "ALTER TABLE {table} EXCHANGE PARTITION p0 WITH TABLE spare;\nDROP TABLE spare;")},
      .reconciles = {"-- @repair", "-- @skip"},
      .beginnings = {"-- @sync", "-- @start", "-- @sync", "-- @start", "-- @dump"},
      .digest = "CRC32({})",
      .set_operators = {"UNION ALL", "UNION"},
      .has_ctes_and_windows = kind != "mysql-5.7",
      .has_lateral = kind != "mysql-5.7" && kind != "mariadb"};
  if (kind != "mysql-5.7") dialect.set_operators.emplace_back("EXCEPT");
  for (const auto& types : {mysql_numbers(), mysql_times(), mysql_texts(kind), mysql_labels(), mysql_others(kind)})
    dialect.types.insert(dialect.types.end(), types.begin(), types.end());

  if (kind != "mysql-5.7")
    dialect.server_flags.push_back({"--binlog-row-metadata=MINIMAL", "--binlog-row-metadata=FULL"});
  if (kind == "mariadb") {
    dialect.sessions.push_back({"SET binlog_alter_two_phase = OFF;", "SET binlog_alter_two_phase = ON;"});
    dialect.server_flags.push_back({"--log-bin-compress=OFF", "--log-bin-compress=ON --log-bin-compress-min-len=10"});
    return dialect;
  }
  dialect.server_flags.push_back({"--gtid-mode=OFF", "--gtid-mode=ON --enforce-gtid-consistency=ON"});
  if (kind != "mysql-5.7")
    dialect.sessions.push_back(
        {"SET binlog_transaction_compression = OFF;", "SET binlog_transaction_compression = ON;"});
  return dialect;
}

}  // namespace tailrace::test::hunt
