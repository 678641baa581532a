#include "lib/engine/runner.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

constexpr auto kCheckIndicesEvery = 5s;
constexpr auto kLongestDrain = 10s;
// If a feed ran for this long before it failed, the failure counts as a new one, and the backoff starts over.
constexpr auto kSteadyRun = 10s;

}  // namespace

Runner::Runner(const Config& config, Lifetime lifetime, Engine::Options options, const Engine::Ports& ports,
               Checkpoint stored)
    : patience_{config.give_up_after},
      lifetime_{lifetime},
      reads_tables_{options.reads_tables},
      ports_{ports},
      engine_{config, std::move(options), ports, std::move(stored), wakeup_} {}

bool Runner::run(const std::stop_token& stop, const Command& command) {
  background_.start([this](const std::stop_token& done) { ports_.sink.run(done); });
  background_.start([this](const std::stop_token& done) {
    while (true) {
      sleep_for(kCheckIndicesEvery, done);
      engine_.check_indices(done);
    }
  });
  start_feed_and_reader();
  if (command) command_.start(command);

  bool done = false;
  try {
    done = supervise(command != nullptr, stop);
    drain();
  } catch (const LostState&) {
    throw;
  } catch (...) {
    // Save, so that what was delivered before the failure need not be sent again.
    save_last();
    throw;
  }
  save_last();
  return done;
}

void Runner::start_feed_and_reader() {
  feed_.start([this](const std::stop_token& stop) { run_feed(stop); });
  if (!reads_tables_) return;
  const auto start_reader = [this](auto read) {
    reader_.start([this, read](const std::stop_token& stop) {
      poll_until([&] { return engine_.has_published(); }, stop);
      read(stop);
    });
  };
  start_reader([this](const std::stop_token& stop) { engine_.read_changes(stop); });
  for (const auto group : {JobQueue::Group::changes, JobQueue::Group::passes})
    start_reader([this, group](const std::stop_token& stop) { engine_.run_jobs(group, stop); });
}

void Runner::stop_feed_and_reader() {
  feed_.stop();
  reader_.stop();
}

void Runner::run_feed(const std::stop_token& stop) {
  for (Backoff backoff;; sleep_for(backoff.next(), stop)) {
    const auto began = Clock::now();
    try {
      ports_.feed.run(*engine_.open_receiver(stop), stop);
      return ports_.health.clear(kSourceSubject);
    } catch (const Outage& outage) {
      ports_.health.fail(kSourceSubject, outage.what());
    } catch (const SetupError& refusal) {
      // A service retries, because a setting that worked at the start, such as a password, may work again.
      if (lifetime_ != Lifetime::service || !engine_.is_open()) throw;
      ports_.health.fail(kSourceSubject, refusal.what());
    }
    if (Clock::now() - began > kSteadyRun) backoff.reset();
  }
}

bool Runner::supervise(bool has_command, const std::stop_token& stop) try {
  std::function<bool()> is_at_end;
  for (Clock::duration pause = 0s;; wakeup_.wait(pause, stop)) {
    throw_if_stopped(stop);
    background_.check();
    reader_.check();
    const bool is_commanded = command_.check();
    if (engine_.wants_layout_change()) change_layout(stop);
    const bool is_feeding = feed_.check();
    engine_.maintain(stop);

    if (has_command && !is_commanded && is_feeding) {
      if (!is_at_end) is_at_end = ports_.health.persist(kSourceSubject, stop, [&] { return ports_.feed.fence(stop); });
      if (engine_.has_published() && is_at_end()) feed_.stop();
    }
    if (lifetime_ == Lifetime::one_shot) {
      for (const Health::Trouble& trouble : ports_.health.troubles()) {
        if (trouble.index.empty()) give_up_if_lasting(trouble, patience_);
      }
    }
    if (!is_feeding) engine_.hurry();
    if (!is_feeding && !is_commanded && is_done(has_command)) return true;
    const bool ends_soon = !engine_.is_open() || !is_feeding || is_at_end;
    pause = ends_soon ? std::clamp<Clock::duration>(pause + 1ms, 1ms, 20ms) : Checkpointer::kSaveEvery;
  }
} catch (const Stopped&) {
  log::info("stopping");
  return false;
}

// A failing index ends the run only once all other indices are done. After a command it does not end the run at all,
// because the command has dealt with its own indices and has a result to return.
bool Runner::is_done(bool has_command) {
  const auto troubles = ports_.health.troubles();
  auto left = engine_.outstanding(troubles.size() + 1);
  if (left.changes || left.actions || engine_.wants_layout_change()) return false;
  const bool has_work = !left.targets.empty();
  for (const Health::Trouble& trouble : troubles) left.targets.erase(trouble.index);
  if (!left.targets.empty()) return false;
  if (has_command) return true;
  for (const Health::Trouble& trouble : troubles) {
    if (!trouble.index.empty()) give_up_if_lasting(trouble, patience_);
  }
  return !has_work;
}

void Runner::wait_until(const std::function<bool()>& holds, const std::stop_token& stop) {
  const auto is_over = [&] {
    background_.check();
    engine_.maintain(stop);
    return holds();
  };
  poll_until(is_over, stop);
}

void Runner::change_layout(const std::stop_token& stop) {
  stop_feed_and_reader();
  wait_until([&] { return !engine_.outstanding(0).actions; }, stop);
  engine_.change_layout(stop);
  start_feed_and_reader();
}

void Runner::drain() {
  command_.stop();
  feed_.stop();
  const TimeLimit limit{kLongestDrain};
  try {
    wait_until([&] { return !reader_.check() || !engine_.outstanding(0).changes; }, limit.token());
    reader_.stop();
    wait_until([&] { return !engine_.outstanding(0).actions; }, limit.token());
  } catch (const Stopped&) {
    log::warning("not all was delivered in time; the next run sends the rest");
  }
}

// If the save fails, the next run repeats some changes.
void Runner::save_last() {
  command_.stop();
  stop_feed_and_reader();
  try {
    engine_.save(TimeLimit{5s}.token());
  } catch (const std::exception& error) {
    log::warning("the checkpoint was not saved, so the next run repeats some changes: {}", error.what());
  }
  background_.stop();
}

}  // namespace tailrace
