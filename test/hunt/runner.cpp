#include "test/hunt/runner.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "test/hunt/config.hpp"
#include "test/hunt/oracle.hpp"

namespace tailrace::test::hunt {
namespace {

// Ends a run early.
struct Ended : std::exception {
  explicit Ended(Result how) : result(std::move(how)) {}
  Result result;
};

// The routing is compared as one more field.
Documents with_routing(Documents documents) {
  for (auto& document : documents) document.source.set("_routing", {Json::Kind::string, document.routing});
  return documents;
}

class ScenarioRun {
 public:
  ScenarioRun(const Scenario& scenario, std::shared_ptr<Source> server)
      : scenario_(scenario), box_(std::move(server)) {}

  Result run() {
    configure(box_, scenario_);
    if (!is_postgres()) box_.sql(fmt::format("GRANT SHOW VIEW ON {0}.* TO {0}", box_.database));
    Result result;
    for (const auto& step : scenario_.steps) {
      try {
        perform(step);
      } catch (const Ended& ended) {
        result = ended.result;
      } catch (const std::runtime_error& error) {
        result = {Result::Kind::invalid, error.what()};
      }
      result.last_entry = step.last_entry;
      if (result.kind != Result::Kind::equal) break;
    }
    result.log = service_ ? log_ + service_->log() : log_;
    result.documents = documents_;
    return result;
  }

 private:
  void perform(const Step& step) {
    if (step.kind != Step::Kind::sql && !is_installed_) install();
    switch (step.kind) {
      case Step::Kind::sql: return execute(step.text);
      case Step::Kind::install: return install();
      case Step::Kind::sync: return sync();
      case Step::Kind::start: return start();
      case Step::Kind::stop: return stop(SIGTERM);
      case Step::Kind::kill: return stop(SIGKILL);
      case Step::Kind::verify: return verify();
      case Step::Kind::repair: return catch_up_by({"verify", "--repair"});
      case Step::Kind::reindex: return catch_up_by({"reindex", box_.index(step.text)});
      case Step::Kind::dump: return import_dump();
      case Step::Kind::skip:
        // A new state would get no backfill.
        if (!has_synced_) sync();
        stop(SIGTERM);
        return catch_up_by({"sync", "--from", "now", "--until", "end"});
    }
  }

  bool is_postgres() const { return box_.source->scheme() == "postgresql"; }

  void execute(const std::string& statements) {
    auto client = box_.source->client(box_.database);
    if (scenario_.tolerates_errors)
      client =
          client + (is_postgres() ? Arguments{"-vON_ERROR_STOP=0", "-vON_ERROR_ROLLBACK=on"} : Arguments{"--force"});
    const auto outcome = test::run(client, {.input = scenario_.session + statements});
    log_ += outcome.err;
    if (outcome.status != 0 && !scenario_.tolerates_errors) throw std::runtime_error(outcome.err);
    wanted_.clear();
    is_compared_ = false;
  }

  void install() {
    is_installed_ = true;
    if (is_postgres()) expect_success(command({scenario_.is_logical ? "slot" : "triggers", "install"}));
  }

  // A dump lacks some values, so only the next sync has to make the indices right.
  void import_dump() {
    stop(SIGTERM);
    expect_success(command({"backfill", "--force", "--dump", box_.dump()}));
    is_compared_ = false;
  }

  Outcome command(const Arguments& arguments) {
    auto process = box_.start(arguments);
    return finish(process);
  }

  Outcome finish(Process& process) {
    auto outcome = process.wait(kPatience);
    log_ += fmt::format("$ {}\n{}{}", outcome.command, outcome.out, outcome.err);
    return outcome;
  }

  // Both servers are up, so exit status 1 has no excuse.
  static void expect_success(const Outcome& outcome) {
    using enum Result::Kind;
    if (outcome.status == 0) return;
    const auto kind = outcome.status == 2               ? refused
                      : outcome.status == 3             ? announced
                      : outcome.status == 128 + SIGKILL ? hang
                                                        : crash;
    const auto lines = split(outcome.out + outcome.err, '\n');
    throw Ended({kind, lines.empty() ? fmt::format("exit status {}", outcome.status) : lines.back()});
  }

  void start() {
    if (service_) return;
    service_.reset(new Process(box_.start()));  // A Process cannot be moved.
    // A signal that came before its handler would look like a crash, and a command would take the state.
    const bool is_up = eventually([&] { return !service_->running() || contains(service_->log(), kReady); });
    if (!is_up) throw Ended({Result::Kind::hang, "the service did not start"});
    if (!has_synced_) sync();
  }

  void stop(int signal) {
    if (!service_) return;
    const bool is_killed = signal == SIGKILL && service_->running();
    const auto service = std::move(service_);
    service->signal(signal);
    const auto outcome = finish(*service);
    if (!is_killed) expect_success(outcome);
  }

  void sync() {
    if (!service_) return catch_up_by({"sync", "--until", "end"});
    has_synced_ = true;
    if (settles()) return;
    // This waits for the service's jobs, however slow the machine is.
    if (service_->running()) (void)command({"verify"});
    if (settles()) return;
    // Only a command's exit status tells whether the difference is a known one.
    const auto result = compare();
    stop(SIGTERM);
    expect_success(command({"sync", "--until", "end"}));
    if (result.is_failure()) throw Ended(result);
  }

  bool settles() {
    return eventually([&] { return !compare().is_failure(); }, 2s);
  }

  void catch_up_by(const Arguments& arguments) {
    const auto outcome = command(arguments);
    // A repair or a reindex has no reason to fail that a sync would not name.
    if (outcome.status == 3 && arguments[0] != "sync") reject_false_alarm(outcome);
    expect_success(outcome);
    has_synced_ = true;
    if (service_) return sync();
    if (auto result = compare(); result.is_failure()) throw Ended(std::move(result));
  }

  void verify() {
    if (!is_compared_) sync();
    const auto outcome = command({"verify"});
    if (outcome.status == 3) reject_false_alarm(outcome);
    expect_success(outcome);
  }

  void reject_false_alarm(const Outcome& outcome) {
    stop(SIGTERM);
    catch_up_by({"sync", "--until", "end"});
    throw Ended({Result::Kind::wrong_verify, "the index is right, but:\n" + outcome.out + outcome.err});
  }

  Result compare() {
    if (wanted_.empty()) {
      Oracle oracle(box_);
      for (const auto& rule : scenario_.rules) {
        documents_ += wanted_.emplace(rule.name, with_routing(oracle.documents(rule))).first->second.size();
      }
    }
    for (const auto& [rule, want] : wanted_) {
      const auto verdict = same_documents(want, with_routing(box_.search.documents(box_.index(rule))));
      if (!verdict) return {.kind = Result::Kind::difference, .detail = rule + ": " + verdict.detail, .rule = rule};
    }
    is_compared_ = true;
    return {};
  }

  static constexpr std::string_view kReady = "following";

  const Scenario& scenario_;
  const Sandbox box_;
  std::unique_ptr<Process> service_;
  std::map<std::string, Documents> wanted_;  // By rule, until the next statement.
  std::string log_;
  size_t documents_ = 0;
  bool is_installed_ = false;
  bool has_synced_ = false;
  bool is_compared_ = false;
};

}  // namespace

std::string_view Result::name() const {
  constexpr std::array kNames{"equal",      "invalid",      "refused", "announced",
                              "difference", "wrong verify", "crash",   "hang"};
  return kNames.at(static_cast<size_t>(kind));
}

Result Runner::run(const Scenario& scenario) {
  if (!server_ || flags_ != scenario.server_flags) {
    flags_ = scenario.server_flags;
    server_.reset();
    server_ = flags_.empty() ? shared_source(kind_) : std::make_shared<Mysql>(kind_, flags_);
  }
  return ScenarioRun(scenario, server_).run();
}

}  // namespace tailrace::test::hunt
