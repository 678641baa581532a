#include "lib/source/postgres/definitions.hpp"

#include <fmt/format.h>

#include "lib/source/postgres/triggers.hpp"
#include "lib/source/survey.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace::postgres {
namespace {

using Signature = Signatures::mapped_type;

// The part of a signature that stands for the table as a whole; no column has this name.
const std::string kWholeTable;

// A catalog row's xmin changes with each ALTER of it, also with one that a later one undoes. A partition has no
// TRUNCATE trigger, but gets a new file. An UNLOGGED table is emptied by a failover, which changes the server's start
// time, and by a crash, which resets its statistics. The query locks none of the tables.
constexpr std::string_view kSignatures = R"(
  WITH RECURSIVE named AS (
    SELECT c.oid, n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN (VALUES {0}) wanted (nspname, relname) ON n.nspname = wanted.nspname::name AND c.relname = wanted.relname::name
    WHERE c.relkind IN ('r', 'p')
  ), family (root, member) AS (
    SELECT oid, oid FROM named UNION SELECT root, inhrelid FROM family JOIN pg_inherits ON inhparent = member
  )
  SELECT nspname, named.relname, '', left(encode(sha256(string_agg(concat_ws(' ', $1::text, member,
      CASE WHEN member <> root THEN c.relfilenode END,
      {1},
      ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = member AND indisunique AND indisvalid AND (indisprimary
            OR NOT EXISTS (SELECT FROM pg_index WHERE indrelid = member AND indisprimary)) ORDER BY 1)),
    ',' ORDER BY member)::bytea), 'hex'), 16) || CASE WHEN bool_and(c.relpersistence = 'p') THEN ' logged' ELSE
      concat_ws(' ', '', pg_postmaster_start_time(), (SELECT stats_reset FROM pg_stat_bgwriter)) END
  FROM named JOIN family ON root = named.oid JOIN pg_class c ON c.oid = member GROUP BY 1, 2
  UNION ALL
  SELECT nspname, relname, attname, concat_ws(' ', a.xmin,
    (SELECT sum(e.xmin::text::int8) FROM pg_enum e WHERE enumtypid IN (t.oid, t.typelem, t.typbasetype)))
  FROM named JOIN pg_attribute a ON attrelid = named.oid AND attnum > 0 AND NOT attisdropped
  JOIN pg_type t ON t.oid = atttypid)";

// Release 1 wrote only the first word of the whole table's signature.
bool is_same_whole(std::string_view then, std::string_view now) {
  return then == now || then == now.substr(0, now.find(' '));
}

// Whether the difference can show in documents. Any dropped column counts, because its former use is not known.
bool differs_in_use(const Signature& then, const Signature& now, const TableUse& use) {
  const auto is_gone = [&](const auto& entry) { return !now.contains(entry.first); };
  const auto differs = [&](const std::string& name) {
    return !then.contains(name) || !now.contains(name) || then.at(name) != now.at(name);
  };
  const auto is_altered = [&](const auto& entry) { return entry.first != kWholeTable && differs(entry.first); };
  return std::ranges::any_of(then, is_gone) ||
         (use.fits ? std::ranges::any_of(use.columns, differs) : std::ranges::any_of(now, is_altered));
}

Catalog derived_among(Catalog tables) {
  std::erase_if(tables, [](const auto& entry) { return !entry.second->derivation; });
  return tables;
}

Capture capture_by_triggers(Session& session, Receiver& receiver, Health& health, std::string reader_epoch) {
  const auto inspect = [&](const std::map<TableName, TableUse>& uses) {
    const auto watched = inspect_triggers(session.connection(), uses);
    for (const SetupError& problem : trigger_problems(watched, {Watched::State::outdated}))
      health.note("triggers", problem.what());
    return unrecorded_changes(watched);
  };
  return {.subject = "triggers",
          .epoch = std::move(reader_epoch),
          .marks =
              "ARRAY(SELECT t.xmin::text FROM pg_trigger t WHERE tgrelid = member AND tgname ~ '^tailrace_' ORDER BY "
              "tgname)",
          .suspicion = "has had other triggers, keys, partitions or readers, or is UNLOGGED and may have been emptied",
          .inspect = inspect,
          .publish = [&](auto signatures) { receiver.publish(SourcePosition{QueuePosition{std::move(signatures)}}); }};
}

}  // namespace

Definitions::Definitions(Session& session, Receiver& receiver, WalMarker& marker, Health& health,
                         std::string reader_epoch, bool was_open)
    : Definitions{session,
                  receiver,
                  marker,
                  health,
                  capture_by_triggers(session, receiver, health, std::move(reader_epoch)),
                  receiver.position().as<QueuePosition>().signatures,
                  was_open} {}

Definitions::Definitions(Session& session, Receiver& receiver, WalMarker& marker, Health& health, Capture capture,
                         std::shared_ptr<const Signatures> stored, bool was_open)
    : session_{session},
      receiver_{receiver},
      marker_{marker},
      health_{health},
      capture_{std::move(capture)},
      state_{std::move(stored)} {
  adopt(was_open ? Binding::lenient : Binding::strict);
}

void Definitions::refresh() {
  if (is_stale()) adopt(Binding::lenient);
  unrecorded_.empty() ? health_.clear(capture_.subject) : health_.fail(capture_.subject, unrecorded_);
}

bool Definitions::is_stale() {
  if (read_catalog_version() != catalog_version_ || read_signatures() != *state_.signatures) return true;
  // No signature shows what would mend a refusal, such as a grant.
  const auto is_refused = [](const auto& entry) { return entry.second->derivation->refusal.has_value(); };
  return std::ranges::any_of(derived_, is_refused) &&
         !is_same(derived_, derived_among(survey(receiver_.needs(), session_, false)));
}

// Objects that came with the server have oids below 16384.
std::string Definitions::read_catalog_version() {
  const Rows rows = session_.connection().query(
      "SELECT concat_ws(' ', count(*), sum(xmin::text::int8)) FROM (SELECT xmin FROM pg_rewrite WHERE oid >= 16384 "
      "UNION ALL SELECT xmin FROM pg_proc WHERE oid >= 16384) definitions");
  return rows.at(0).at(0);
}

Signatures Definitions::read_signatures() {
  auto roots = session_.list_tables();
  Signatures signatures;
  for (const auto& [name, table] : derived_) {
    roots.push_back(name);
    signatures[name][kWholeTable] = table->derivation->version;
  }
  std::set<std::string> names;
  for (const TableName& root : roots) {
    for (const Rule* rule : receiver_.needs().rules_for(root)) {
      inputs_of(*rule, root, [&](const TableName& name) {
        names.insert(fmt::format("({}, {})", quote_text(name.database), quote_text(name.table)));
        return finder_of(derived_)(name);
      });
    }
  }
  if (names.empty()) return signatures;
  for (const auto& row :
       session_.connection().query(fmt::format(kSignatures, fmt::join(names, ", "), capture_.marks), {capture_.epoch}))
    signatures[{row.at(0), row.at(1)}][row.at(2)] = row.at(3);
  return signatures;
}

// The signatures are read before the definitions, so that DDL in between is noticed next time. But only the definitions
// of derived tables tell which signatures to read, so both are read until those stay the same.
void Definitions::adopt(Binding binding) {
  catalog_version_ = read_catalog_version();
  Signatures signatures;
  Catalog tables;
  for (bool is_settled = false; !is_settled;) {
    signatures = read_signatures();
    tables = survey(receiver_.needs(), session_, false);
    const Catalog before = std::exchange(derived_, derived_among(tables));
    is_settled = is_same(before, derived_);
  }
  std::erase_if(signatures, [&](const auto& entry) { return !tables.contains(entry.first); });
  const auto uses = receiver_.needs().uses(tables, Binding::lenient);
  const auto gaps = capture_.inspect(uses);
  if (binding == Binding::strict) {
    require_named_tables(receiver_.needs(), tables, receiver_.followed(), session_);
    if (!gaps.empty()) throw SetupError{gaps.front()};
  }
  unrecorded_ = gaps.empty() ? "" : gaps.front().what();

  marker_.include_all();
  receiver_.define(tables);
  suspect_changed(signatures, uses);
  receiver_.follow(tables, Receiver::Newcomers::fill, binding);
  state_.signatures = std::make_shared<const Signatures>(std::move(signatures));
  capture_.publish(state_.signatures);
}

// Tables that are new to an index are left to their backfill, and dropped tables are left to Receiver::follow.
void Definitions::suspect_changed(const Signatures& signatures, const std::map<TableName, TableUse>& uses) {
  for (const auto& [name, now] : signatures) {
    const auto then = state_.signatures->find(name);
    if (derived_.contains(name) && then != state_.signatures->end() && then->second != now)
      receiver_.suspect(name, Receiver::Suspicion::rows, "a view or a function that its SQL uses has changed");
    if (!uses.contains(name)) continue;
    const bool is_same_table = then != state_.signatures->end() && then->second.contains(kWholeTable) &&
                               is_same_whole(then->second.at(kWholeTable), now.at(kWholeTable));
    if (is_same_table && !differs_in_use(then->second, now, uses.at(name))) continue;
    const auto reason = is_same_table ? fmt::format("the columns of {} have changed", name.text())
                                      : fmt::format("{} {}", name.text(), capture_.suspicion);
    receiver_.suspect(name, Receiver::Suspicion::rows, reason);
  }
}

}  // namespace tailrace::postgres
