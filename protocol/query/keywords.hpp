// Words with a meaning of their own in an expression. They are in lower case, with a space between them.
#pragma once

#include <string_view>

namespace tailrace::query::keywords {

// Calls that need no brackets.
constexpr std::string_view kClock =
    "current_date current_time current_timestamp localtime localtimestamp utc_date utc_time utc_timestamp";

// A bracket after one of these starts no call.
constexpr std::string_view kBeforeBracket =
    "against all and any array as between by case distinct div else escape exists filter from group having ilike in "
    "interval is join lateral like limit not of offset on or over regexp rlike row select some then to union using "
    "values when where xor zone";

// They name no column, even if a table has one of that name.
constexpr std::string_view kReserved = "current_role current_user default false not null true";
constexpr std::string_view kReservedByMysql = "binary interval";
constexpr std::string_view kReservedByPostgres = "current_catalog current_schema session_user system_user user";

// The list need not be complete. With no GROUP BY, PostgreSQL refuses a bare column beside an aggregate. MySQL takes it
// from any row, so the result is defined only if all rows agree on it, and then they may be split by that column.
constexpr std::string_view kAggregates =
    "array_agg avg bit_and bit_or bit_xor bool_and bool_or count every group_concat json_agg json_arrayagg "
    "json_object_agg json_objectagg jsonb_agg jsonb_object_agg max min st_collect std stddev stddev_pop stddev_samp "
    "string_agg sum var_pop var_samp variance";

}  // namespace tailrace::query::keywords
