#include "lib/state/checkpoint.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

namespace tailrace {

// The stored form of each record. A new member is either omissible, or needs a new format and a migration.

void each_member(Hop& hop, auto&& visit) {
  visit("table", hop.table);
  visit("on", hop.on);
}

void each_member(Lookup& lookup, auto&& visit) {
  visit("index", lookup.target);
  visit("root", lookup.root);
  visit("hops", lookup.hops);
  visit("columns", lookup.columns);
}

void each_member(DocumentRef& document, auto&& visit) {
  visit("id", document.id);
  visit("routing", document.routing);
  visit_if_set(visit, "member", document.member);
}

void each_member(Cursor& cursor, auto&& visit) {
  visit("order", cursor.order);
  visit("values", cursor.values);
}

void each_member(Job& job, auto&& visit) {
  visit("kind", job.kind);
  visit("index", job.target);
  visit("reason", job.reason);
  visit("tables", job.tables);
  visit("sweep", job.sweep);
  visit("from_source", job.from_source);
  visit("forced", job.forced);
  visit("failure", job.failure);
  visit("lookup", job.lookup);
  visit("values", job.values);
  visit("cursor", job.cursor);
  visit("rows_done", job.rows_done);
  visit_if_set(visit, "holds_swap", job.holds_swap);
  visit_if_set(visit, "rolls_back", job.rolls_back);
  visit_if_set(visit, "verified", job.verified);
  visit_if_set(visit, "where", job.where);
}

void each_member(Prepared& prepared, auto&& visit) {
  visit("rules", prepared.rules);
  visit("lookups", prepared.on_commit.dirty.lookups);
  visit("rechecks", prepared.on_commit.dirty.rechecks);
  visit("jobs", prepared.on_commit.jobs);
}

void each_member(Backlog& backlog, auto&& visit) {
  visit("cause", backlog.cause);
  visit("lookups", backlog.keys.lookups);
  visit("rechecks", backlog.keys.rechecks);
  visit("deleted", backlog.deleted);
  visit("overflowed", backlog.overflowed);
  visit_if_set(visit, "family", backlog.family);
}

void each_member(FollowedTable& table, auto&& visit) {
  visit("fingerprint", table.fingerprint);
  visit("problem", table.problem);
  visit("reconciled_at", table.reconciled_at);
}

void each_member(IndexState& index, auto&& visit) {
  visit("concrete", index.concrete);
  visit("uuid", index.uuid);
  visit("writer", index.writer);
  visit("drift", index.drift);
  visit("unconfirmed", index.unconfirmed);
  visit("undeleted", index.undeleted);
  visit("tables", index.tables);
  visit_if_set(visit, "previous", index.previous);
  visit_if_set(visit, "members", index.members);
  visit_if_set(visit, "audit_period_began_at", index.audit_period_began_at);
  visit_if_set(visit, "proved_at", index.proved_at);
}

void each_member(DeadLetter& letter, auto&& visit) {
  visit("routing", letter.routing);
  visit("reason", letter.reason);
  visit("time", letter.time);
}

// Every other member of the document belongs to the source's position.
void each_member(Checkpoint& checkpoint, auto&& visit) {
  visit("prepared", checkpoint.prepared);
  visit("indices", checkpoint.indices);
  visit("jobs", checkpoint.jobs);
  visit("backlogs", checkpoint.backlogs);
  visit("dead_letters", checkpoint.dead_letters);
  visit("exclusions", checkpoint.exclusions);
  visit("version_ceiling", checkpoint.version_ceiling);
  visit("server_id", checkpoint.server_id);
  visit_if_set(visit, "paused", checkpoint.paused);
}

namespace {

// Format 2 only adds members.
void migrate_from_format_1(boost::json::object& document) {
  const auto migrate_jobs = [](boost::json::value& jobs) {
    for (auto& job : jobs.as_array()) job.as_object()["from_source"] = true;
  };
  migrate_jobs(document.at("jobs"));
  for (auto& transaction : document.at("prepared").as_object()) migrate_jobs(transaction.value().at("jobs"));
  for (auto& index : document.at("indices").as_object()) {
    index.value().as_object().insert({{"unconfirmed", false}, {"undeleted", ""}});
    for (auto& table : index.value().at("tables").as_array()) table.at(1).as_object()["reconciled_at"] = 0;
  }
  document["backlogs"].emplace_object();
}

Checkpoint decode(boost::json::value document) {
  auto checkpoint = RecordDecoder{}.make<Checkpoint>(document);
  boost::json::object& rest = document.as_object();
  rest.erase("format");
  each_member(checkpoint, [&](const char* key, auto&) { rest.erase(key); });
  checkpoint.position = SourcePosition::stored(std::move(rest));
  return checkpoint;
}

}  // namespace

std::string serialize(const Checkpoint& checkpoint) {
  boost::json::object document{{"format", Checkpoint::kFormat}};
  for (auto& member : checkpoint.position.members()) document[member.key()] = std::move(member.value());
  boost::json::value own = RecordEncoder{}(checkpoint);
  for (auto& member : own.as_object()) document[member.key()] = std::move(member.value());
  return boost::json::serialize(document) + "\n";
}

Checkpoint parse_checkpoint(std::string_view text, const std::string& place) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  int format = 0;
  try {
    boost::json::value document = boost::json::parse(text, {}, {.allow_invalid_utf8 = true});
    format = document.at("format").to_number<int>();
    if (format == 1) migrate_from_format_1(document.as_object());
    if (format == 1 || format == Checkpoint::kFormat) return decode(std::move(document));
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw SetupError{fmt::format("the checkpoint in {} is damaged: {}", place, cause.substr(0, cause.find(" ["))),
                     "restore it from a backup, or remove it to start again with a backfill"};
  }
  throw SetupError{fmt::format("the checkpoint in {} has format {}, and this tailrace reads formats up to {}", place,
                               format, Checkpoint::kFormat),
                   "run the release that wrote it, or a later one"};
}

}  // namespace tailrace
