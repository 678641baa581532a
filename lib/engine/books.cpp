#include "lib/engine/books.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

constexpr auto kQuietAfterLogging = 10min;

std::string describe_drift(const std::string& target, const std::string& why) {
  return fmt::format("{}; run `tailrace verify --repair --index {}`", why, target);
}

}  // namespace

std::vector<std::string> problems_of(const std::string& target, const IndexState& state) {
  std::vector<std::string> problems;
  if (!state.drift.empty()) problems.push_back(describe_drift(target, state.drift));
  for (const auto& [table, enlisted] : state.tables) {
    if (!enlisted.problem.empty()) problems.push_back(enlisted.problem);
  }
  return problems;
}

// Far above the ids that people give their servers.
uint32_t random_server_id() { return 1'000'000'000 + std::random_device{}() % 1'000'000'000; }

Books::Books(const Checkpoint& stored, Output& output, Health& health, Repairs repairs)
    : ledger{stored.stream},
      board{stored.jobs, reader_wakeup},
      roster{stored.indices},
      exclusions{stored.exclusions},
      server_id{stored.server_id != 0 ? stored.server_id : random_server_id()},
      output_{output},
      health_{health},
      repairs_{repairs} {}

void Books::queue(Job job) {
  if (repairs_ == Repairs::ignored) return;
  const bool is_repair = job.kind == Job::Kind::reconcile || job.kind == Job::Kind::cascade;
  if (is_repair && repairs_ == Repairs::reported) return declare_drift(job.target, job.reason);
  if (job.kind != Job::Kind::fan_out) {
    const std::scoped_lock lock{mutex_};
    const auto now = Clock::now();
    std::erase_if(logged_, [&](const auto& entry) { return now - entry.second > kQuietAfterLogging; });
    if (logged_.try_emplace({job.target, job.reason}, now).second) {
      log::info("{}: {}; queued {}", job.target, job.reason,
                job.kind == Job::Kind::backfill  ? "a backfill"
                : job.kind == Job::Kind::cascade ? "a reconcile of the documents with those keys"
                                                 : "a reconcile");
    }
  }
  board.add(std::move(job));
}

void Books::declare_drift(const std::string& target, const std::string& why) {
  const std::scoped_lock lock{mutex_};
  ++drifts_declared_[target];
  if (roster.update(target, [&](IndexState& state) { return std::exchange(state.drift, why); }) != why)
    health_.note(target, describe_drift(target, why));
}

uint64_t Books::drifts_declared(const std::string& target) {
  const std::scoped_lock lock{mutex_};
  return drifts_declared_[target];
}

void Books::clear_drift(const std::string& target, uint64_t declared) {
  const std::scoped_lock lock{mutex_};
  if (drifts_declared_[target] == declared) roster.update(target, [](IndexState& state) { state.drift.clear(); });
}

void Books::set_problem(const std::string& target, const TableName& table, const std::string& problem) {
  const bool is_news = roster.update(target, [&](IndexState& state) {
    const auto found = state.tables.find(table);
    return found != state.tables.end() && std::exchange(found->second.problem, problem) != problem;
  });
  if (!is_news) return;
  if (problem.empty()) return log::info("{}: {} is followed again", target, table.text());
  health_.note(target, problem);
}

std::vector<std::string> Books::differences(const std::string& only) const {
  std::vector<std::string> sentences;
  for (const auto& [target, state] : roster.all()) {
    if (!only.empty() && target != only) continue;
    for (const std::string& problem : problems_of(target, state))
      sentences.push_back(fmt::format("{}: {}", target, problem));
  }
  return sentences;
}

uint64_t Books::passed_mark() {
  const Ticket delivered = output_.delivered();
  return ledger.settle(delivered, dirty.settle(delivered));
}

bool Books::all_delivered() {
  const Ticket delivered = output_.delivered();
  return dirty.settle(delivered) == dirty.pushed() && delivered == output_.submitted();
}

// A job is queued before the mark or the roster entry that stands on it, and leaves the board only here. So when
// the jobs are read last, none that those two count on can be missing, and when they are settled first, so is
// whatever a finished job has told the roster.
void Books::enter_into(Checkpoint& checkpoint) {
  const Ticket delivered = output_.delivered();
  board.settle(delivered);
  passed_mark();
  checkpoint.stream = ledger.passed();
  checkpoint.indices = roster.all();
  checkpoint.jobs = board.durable();
  checkpoint.exclusions = exclusions.all();
  checkpoint.server_id = server_id;
}

}  // namespace tailrace
