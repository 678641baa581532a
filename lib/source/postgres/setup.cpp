#include "lib/source/postgres/setup.hpp"

#include "lib/base/health.hpp"
#include "lib/base/log.hpp"
#include "lib/source/postgres/publications.hpp"
#include "lib/source/postgres/queue.hpp"
#include "lib/source/postgres/session.hpp"
#include "lib/source/postgres/triggers.hpp"
#include "lib/source/survey.hpp"

namespace tailrace::postgres {
namespace {

// While we wait for a lock, writers queue up behind us, so it is better to give up and try again.
constexpr std::string_view kShortLocks = "SET LOCAL lock_timeout = '2s';";

std::vector<Watched> inspect(const TableNeeds& needs, Session& session, Binding binding) {
  const Catalog tables = survey(needs, session, false);
  if (binding == Binding::strict) require_named_tables(needs, tables, {}, session);
  return inspect_triggers(session.connection(), needs.uses(tables, binding));
}

std::vector<Watched> tables_to_watch(const Config& config, const TableNeeds& needs, Session& session) {
  if (config.source.mode != SourceConfig::Mode::notify)
    throw SetupError{"this mode uses no triggers", "set source.mode = \"notify\" first"};
  auto tables = inspect(needs, session, Binding::strict);
  if (const auto found = trigger_problems(tables, {Watched::State::inherited}); !found.empty())
    throw SetupError{found.front()};
  return tables;
}

std::string role_of(Session& session) { return session.connection().query("SELECT current_user").at(0).at(0); }

std::string whole_script(const Config& config, const std::vector<Watched>& tables, Session& session) {
  const std::string role = role_of(session);
  return install_script(tables, role) + (config.sinks.size() > 1 ? sharing_script(role) : "");
}

// Calls `work(Session&)`, and calls it again with a new session after an outage.
auto with_session(const Config& config, const std::stop_token& stop, auto&& work) {
  if (config.source.vendor != SourceConfig::Vendor::postgresql)
    throw SetupError{"triggers are only for PostgreSQL", "give a source whose URL starts with postgresql://"};
  return Health{config.give_up_after}.persist("source", stop, [&] {
    Session session{config.source, stop};
    return work(session);
  });
}

void run_script(Session& session, const std::string& script) try {
  session.allow_writes();
  session.connection().execute(std::string{kShortLocks} + script);
} catch (const Refusal& refusal) {
  if (!refusal.is("42501")) throw;
  throw SetupError{
      refusal.cause(),
      "give --source a role that owns the tables and may create a schema; to install, their owner can also run "
      "the output of `tailrace triggers print`"};
}

}  // namespace

std::string triggers_sql(const Config& config, const TableNeeds& needs, const std::stop_token& stop) {
  return with_session(config, stop, [&](Session& session) {
    auto tables = tables_to_watch(config, needs, session);
    if (const auto hazard = publication_hazard(session.connection())) log::warning("{}", hazard->what());
    for (Watched& watched : tables) watched.state = Watched::State::missing;
    return fmt::format("BEGIN;\n{}\n\n{}\nCOMMIT;\n", kShortLocks, whole_script(config, tables, session));
  });
}

void install_triggers(const Config& config, const TableNeeds& needs, bool force, const std::stop_token& stop) {
  with_session(config, stop, [&](Session& session) {
    const auto tables = tables_to_watch(config, needs, session);
    if (const auto hazard = publication_hazard(session.connection())) {
      if (!force) throw SetupError{hazard->cause(), hazard->remedy() + " and give --force"};
      log::warning("{}", hazard->what());
    }
    run_script(session, whole_script(config, tables, session));
    for (const Watched& watched : tables) {
      log::info("{}: {}", watched.table.text(),
                watched.state == Watched::State::current ? "the triggers are up to date" : "installed the triggers");
    }
  });
}

void remove_triggers(const Config& config, const std::stop_token& stop) {
  with_session(config, stop, [](Session& session) { run_script(session, removal_script()); });
  log::info("removed the triggers and their queue");
}

Findings check_triggers(const Config& config, const TableNeeds& needs, const std::stop_token& stop) {
  Session session{config.source, stop};
  Connection& connection = session.connection();
  const auto tables = inspect(needs, session, Binding::lenient);
  Findings found{unrecorded_changes(tables), publication_hazard(connection)};
  std::ranges::move(trigger_problems(tables, {Watched::State::outdated}), std::back_inserter(found.problems));
  // The rules of another sink may need the other columns.
  if (config.sinks.size() <= 1)
    std::ranges::move(trigger_problems(tables, {Watched::State::wider}), std::back_inserter(found.problems));
  if (auto problem = queue_problem(connection, config)) found.problems.push_back(std::move(*problem));
  if (auto problem = publication_problem(connection)) found.problems.push_back(std::move(*problem));
  return found;
}

}  // namespace tailrace::postgres
