// The keys that each table of a config may have. A test checks that schemas/config.schema.json lists the same.
#pragma once

#include <string>
#include <vector>

namespace tailrace::config {

using Keys = std::vector<std::string>;

// clang-format off
inline const Keys kFileKeys{"source", "sink", "sinks", "state", "http", "audit", "rule", "give_up_after"};
inline const Keys kSourceKeys{"url", "user", "password", "password_file", "mode", "reconcile", "timezone", "tls",
                              "ca_file", "cert_file", "key_file", "server_id", "max_rows_per_second", "slot",
                              "password_command", "dialect", "readers", "read_url"};
inline const Keys kSinkKeys{"url", "user", "password", "password_file", "api_key", "ca_file", "aws_region",
                            "aws_service", "gzip", "concurrency", "max_batch_bytes", "timeout", "on_reject",
                            "max_dead_letters", "password_command", "cloud_id", "ca_fingerprint"};
inline const Keys kStateKeys{"path", "index"};
inline const Keys kHttpKeys{"listen"};
inline const Keys kAuditKeys{"every", "schedule", "timezone", "repair", "max_rows_per_second"};
inline const Keys kRuleKeys{"table", "table_pattern", "database", "database_pattern", "query", "query_file", "index",
                            "id", "id_prefix", "columns", "exclude", "fields", "where", "routing", "pipeline",
                            "on_delete", "write", "mapping", "join", "embed", "poll", "except_tables", "skip_keyless",
                            "max_delete_percent", "where_sql", "computed", "watch", "reconcile_every", "alias",
                            "max_indices", "ignore_older", "sinks"};
inline const Keys kFieldKeys{"as", "type", "separator", "mapping"};
inline const Keys kComputedKeys{"sql", "value", "type", "separator", "mapping"};
inline const Keys kWatchKeys{"table", "database", "ids"};
inline const Keys kJoinKeys{"field", "name", "parent", "parent_id"};
inline const Keys kEmbedKeys{"field", "table", "database", "on", "through", "many", "order_by", "max_rows", "columns",
                             "exclude", "fields", "where", "embed", "where_sql", "computed", "pluck", "limit"};
inline const Keys kThroughKeys{"table", "database", "on", "where"};
inline const Keys kPollKeys{"tracking_column", "every", "schedule", "timezone", "lookback", "reconcile_every"};
// clang-format on

}  // namespace tailrace::config
