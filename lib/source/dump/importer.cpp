#include "lib/source/dump/importer.hpp"

#include "lib/base/log.hpp"
#include "lib/source/mysql/position.hpp"
#include "protocol/binlog/gtid.hpp"

namespace tailrace::dump {

Importer::Importer(Receiver& receiver, std::string name, ImportProgress progress, bool resumes)
    : receiver_{receiver}, name_{std::move(name)}, progress_{std::move(progress)}, resumes_{resumes} {
  if (resumes) receiver.publish(receiver.position());
}

Receiver& Importer::receiver() {
  background_.finish();
  return receiver_;
}

bool Importer::wants(const TableName& name) {
  seen_.insert(name);
  // Skip the system databases, as on a live server. They hold password hashes, and no pattern is meant to match them.
  const bool is_servers_own = name.database == "mysql" || name.database == "sys";
  return !is_servers_own && !needs().rules_for(name).empty();
}

void Importer::define(const Table& table) { tables_[table.name] = std::make_shared<const Table>(table); }

void Importer::drop(const TableName& name) {
  tables_.erase(name);
  loaded_.erase(name);
}

std::unique_ptr<TableLoader> Importer::load(const Table& table) {
  auto loader = receiver().load(table);
  if (!loader) return nullptr;
  if (resumes_ && receiver().position().as<ImportPosition>().progress.stamp.empty()) throw CannotResume{};
  loaded_.insert(table.name);
  for (const size_t place : loader->wanted()) {
    const Column& column = table.columns[place];
    if (column.type == Type::float32) doubt(table.name, "a dump holds only six digits of a FLOAT");
    if (column.type == Type::float64 && column.scale > 0) doubt(table.name, "a dump rounds a DOUBLE(M,D)");
    if (column.type == Type::timestamp) with_timestamps_.insert(table.name);
  }
  return loader;
}

uint64_t Importer::rows_of(const TableName& name) const {
  const auto in = [&](const auto& counts) { return counts.contains(name) ? counts.at(name) : 0; };
  return in(script_rows_) + in(progress_.part_rows);
}

void Importer::note_flaws(const Summary& summary) {
  Flaws& flaws = progress_.flaws;
  flaws.charset_declared &= summary.charset_declared;
  flaws.zone_declared &= summary.zone_declared;
  if (!summary.text_flaw.empty()) flaws.text_flaw = summary.text_flaw;
}

// Until a table is loaded, the state still has its old position, which a dump that matches no rule has to leave alone.
void Importer::publish_progress() {
  if (!loaded_.empty() && !progress_.stamp.empty()) receiver().publish(SourcePosition{ImportPosition{progress_}});
}

void Importer::finish(const DumpPosition& position, bool filtered) {
  if (loaded_.empty()) throw no_match();
  const Flaws& flaws = progress_.flaws;
  if (!flaws.charset_declared) log::warning("{} declares no character set, and was read as utf8mb4", name_);
  if (!flaws.zone_declared) log::warning("{} declares no time zone, and its TIMESTAMP values were read as UTC", name_);

  mysql::StreamPosition state;
  if (!position.is_set()) {
    log::warning(
        "{} records no binlog position{}, so `tailrace sync` will start at the source's end and reconcile; "
        "mysqldump --source-data=2 records one",
        name_, position.position_flaw.empty() ? "" : fmt::format(" that is sure to fit ({})", position.position_flaw));
  } else {
    state.log = mysql::LogPosition{.file = position.binlog_file, .offset = position.binlog_offset};
    if (!position.gtids.empty()) state.log->gtids = binlog::GtidSet::parse(position.gtids).text();
    // --compatible and --skip-create-options leave out the character set, without which the binlog cannot be read.
    Catalog whole = tables_;
    std::erase_if(whole, [](const auto& entry) { return entry.second->charset.empty(); });
    state.schemas = std::make_shared<const Catalog>(std::move(whole));
  }

  receiver().follow(tables_, Receiver::Newcomers::accept, Binding::lenient);
  for (const Rule* rule : needs().rules()) {
    const auto matches = [&](const auto& entry) { return rule->matches(entry.first); };
    if (rule->table.pattern || std::ranges::any_of(tables_, matches)) continue;
    log::warning("{} has no {}; `tailrace sync` will backfill it", name_,
                 rule->query.empty() ? "table " + rule->table.text : "rows of the query for " + rule->index);
  }
  if (!flaws.text_flaw.empty()) receiver().suspect_all(flaws.text_flaw);
  queue_repairs(filtered);
  receiver().publish(SourcePosition{state});
}

void Importer::queue_repairs(bool filtered) {
  for (const TableName& name : loaded_) {
    if (!progress_.flaws.zone_declared && with_timestamps_.contains(name))
      doubt(name, "the dump declares no time zone");
    if (filtered) lack(name, "the dump was made with --where");
    if (rows_of(name) == 0) lack(name, "the dump has no rows of " + name.text());
  }
  for (const auto& [name, reason] : lacks_) receiver().suspect(name, Receiver::Suspicion::unread, reason);
  for (const auto& [name, reason] : doubts_) receiver().suspect(name, Receiver::Suspicion::rows, reason);
}

SetupError Importer::no_match() const {
  std::string names;
  for (auto name = seen_.begin(); name != seen_.end() && names.size() < 200; ++name)
    names += (names.empty() ? "" : ", ") + name->text();
  return {fmt::format("no rule matches a table of {}, which holds {}", name_, names.empty() ? "none" : names),
          "check each rule's table and database, and the database in source.url; for a query or a view, run "
          "`tailrace sync`"};
}

}  // namespace tailrace::dump
