#include "lib/source/postgres/logical/slot_setup.hpp"

#include "lib/base/health.hpp"
#include "lib/base/log.hpp"
#include "lib/source/postgres/logical/publication.hpp"
#include "lib/source/postgres/logical/slot.hpp"
#include "lib/source/postgres/session.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::postgres {
namespace {

constexpr uint64_t kMostHealthyBytes = 1 << 30;

// Calls `work(Session&, Slot&)`, and calls it again with a new session after an outage.
auto with_slot(const Config& config, const std::stop_token& stop, auto&& work) {
  if (config.source.vendor != SourceConfig::Vendor::postgresql)
    throw SetupError{"a slot is only for PostgreSQL", "give a source whose URL starts with postgresql://"};
  return Health{config.give_up_after}.persist("source", stop, [&] {
    Session session{config.source, stop};
    Slot slot{session.connection(), slot_name(config, session.connection())};
    return work(session, slot);
  });
}

Publication inspect_publication(const TableNeeds& needs, Session& session, const Slot& slot, Binding binding) {
  const Catalog tables = survey(needs, session, false);
  if (binding == Binding::strict) require_named_tables(needs, tables, {}, session);
  return {session.connection(), slot.name(), needs.uses(tables, binding)};
}

Publication publication_to_install(const Config& config, const TableNeeds& needs, Session& session, const Slot& slot) {
  if (config.source.mode != SourceConfig::Mode::logical)
    throw SetupError{"this mode uses no slot", "set source.mode = \"logical\" first"};
  Publication publication = inspect_publication(needs, session, slot, Binding::strict);
  if (const auto obstacles = publication.obstacles(); !obstacles.empty()) throw SetupError{obstacles.front()};
  for (const SetupError& warning : publication.warnings()) log::warning("{}", warning.what());
  return publication;
}

void run_as_owner(Session& session, const std::string& script) try {
  session.allow_writes();
  session.connection().execute(script);
} catch (const Refusal& refusal) {
  if (!refusal.is("42501")) throw;
  throw SetupError{refusal.cause(),
                   "give --source a role that owns the tables and the publication, and has CREATE on the database; to "
                   "install, their owner can also run the output of `tailrace slot print`"};
}

void check_slot_state(Slot& slot, SlotFindings& found) {
  const auto state = slot.state();
  if (!state || state->is_lost) {
    found.problems.emplace_back(
        fmt::format("the slot {} {}", slot.name(), state ? "has lost a part of the log" : "does not exist"),
        "run `tailrace slot install`; the next sync reconciles");
    return;
  }
  auto retention = fmt::format("the slot {} holds back {:.1f} MiB of WAL", slot.name(),
                               static_cast<double>(state->retained_bytes) / (1 << 20));
  if (state->retained_bytes < kMostHealthyBytes) {
    found.retention = std::move(retention);
  } else {
    found.warnings.emplace_back(retention, "run `tailrace sync`, or `tailrace slot remove` if nothing is to read it");
  }
}

}  // namespace

// A slot cannot be created in a transaction that has written, and must be younger than its publication.
std::string slot_sql(const Config& config, const TableNeeds& needs, const std::stop_token& stop) {
  return with_slot(config, stop, [&](Session& session, Slot& slot) {
    return fmt::format("BEGIN;\nSET LOCAL lock_timeout = '2s';\n{}COMMIT;\n\n{}",
                       publication_to_install(config, needs, session, slot).install_script(), slot.creation_sql());
  });
}

void install_slot(const Config& config, const TableNeeds& needs, const std::stop_token& stop) {
  with_slot(config, stop, [&](Session& session, Slot& slot) {
    const Publication publication = publication_to_install(config, needs, session, slot);
    if (const auto problems = server_problems(session.connection()); !problems.empty())
      throw SetupError{problems.front()};
    connect_for_replication(config.source, stop);
    const auto state = slot.state();
    run_as_owner(session, publication.install_script());
    for (const auto& [oid, member] : publication.members()) {
      if (!member.has_identity) log::info("{}: set REPLICA IDENTITY FULL, as it had none", member.name.text());
      if (!member.is_published) log::info("{}: added to the publication", member.name.text());
    }
    if (state && state->is_lost) slot.drop();
    slot.create();
    log::info("the slot {} and its publication are up to date", slot.name());
  });
}

// The slot goes first, since it is what fills the server's disk.
void remove_slot(const Config& config, const std::stop_token& stop) {
  with_slot(config, stop, [&](Session& session, Slot& slot) {
    if (slot.await_free("", stop)) slot.drop();
    run_as_owner(session, "DROP PUBLICATION IF EXISTS " + quote_name(slot.name()));
    log::info("removed the slot {} and its publication", slot.name());
  });
}

SlotFindings check_slot(const Config& config, const TableNeeds& needs, const std::stop_token& stop) {
  Session session{config.source, stop};
  Connection& connection = session.connection();
  Slot slot{connection, slot_name(config, connection)};
  SlotFindings found{server_problems(connection)};
  const bool can_have_slot = found.problems.empty();
  try {
    connect_for_replication(config.source, stop);
  } catch (const SetupError& refusal) {
    found.problems.push_back(refusal);
  } catch (const Outage& outage) {
    found.problems.emplace_back(outage.what(), "see that max_wal_senders leaves room for one more");
  }
  const Publication publication = inspect_publication(needs, session, slot, Binding::lenient);
  std::ranges::move(publication.problems(), std::back_inserter(found.problems));
  found.warnings = publication.warnings();
  if (can_have_slot) check_slot_state(slot, found);
  if (!connection.query("SELECT FROM pg_trigger WHERE tgname = 'tailrace_rows' LIMIT 1").empty()) {
    found.warnings.emplace_back("tailrace's triggers still fill their queue",
                                "run `tailrace triggers remove`, unless another config reads it");
  }
  return found;
}

}  // namespace tailrace::postgres
