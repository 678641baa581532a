#include "lib/engine/engine.hpp"

#include "lib/base/progress.hpp"
#include "lib/engine/reader_loops.hpp"
#include "lib/engine/stream/stream_receiver.hpp"
#include "lib/source/server_id.hpp"

namespace tailrace {
namespace {

Repairs::Policy repair_policy(const Config& config, const Engine::Options& options) {
  if (options.is_read_only) return Repairs::Policy::ignored;
  return config.source.report_only ? Repairs::Policy::reported : Repairs::Policy::made;
}

IndexManager::Mode index_mode(const Engine::Options& options) {
  if (options.is_read_only) return IndexManager::Mode::read_only;
  return options.reads_tables ? IndexManager::Mode::parks : IndexManager::Mode::throws;
}

Checkpoint with_server_id(Checkpoint checkpoint, uint32_t id) {
  checkpoint.server_id = id;
  return checkpoint;
}

}  // namespace

Engine::Engine(const Config& config, Options options, const Ports& ports, Checkpoint stored, Wakeup& wakeup)
    : config_{config},
      options_{std::move(options)},
      ports_{ports},
      state_id_{stored.server_id != 0 ? stored.server_id : random_server_id()},
      wakeup_{wakeup},
      exclusions_{stored.exclusions},
      layout_{first_layout(stored), wakeup},
      backlogs_{stored.backlogs, ports.health, reader_wakeup_, stored.paused},
      jobs_{stored.jobs},
      output_{ports.sink, backlogs_, members_,
              [this](const Target& family, const std::string& member, const std::stop_token& stop) {
                ports_.health.persist("indices", stop, [&] { indices_.provide(family, member, stop); });
              }},
      positions_{{stored.position, stored.prepared}, ports.sink, dirty_},
      registry_{stored.indices, ports.health},
      repairs_{repair_policy(config, options_), jobs_, registry_},
      indices_{
          index_mode(options_), config.source.address(), ports.sink.connect(), registry_, repairs_, backlogs_, members_,
          ports.health},
      reindexer_{{config, ports.connect, ports.sink, layout_, registry_, indices_, repairs_, jobs_, dirty_, backlogs_,
                  ports.health}},
      checkpointer_{
          {ports.store, ports.sink, positions_, registry_, backlogs_, jobs_, exclusions_, ports.health, wakeup},
          with_server_id(std::move(stored), state_id_)},
      commands_{{config.give_up_after, [this] { return is_open(); }, ports.sink, output_, layout_, registry_, repairs_,
                 jobs_, dirty_, backlogs_, reindexer_, checkpointer_, ports.health}} {
  jobs_.work_only_on(options_.only_index);
  if (!options_.is_read_only) timer_.emplace(layout_, registry_, jobs_);
  if (options_.audits) audit_timer_.emplace(config.audit, layout_, registry_, jobs_);
  Sink::Hooks hooks{.may_send = [this] { return !options_.is_read_only && ports_.store.held(); },
                    .ceiling_needed = [this] { checkpointer_.hurry(); }};
  // Only the table reader can empty a backlog.
  if (options_.reads_tables) hooks.take_back = [this](Returned returned) { backlogs_.take_back(std::move(returned)); };
  ports.sink.set_hooks(hooks);
}

Layout Engine::first_layout(const Checkpoint& stored) {
  Layout layout{config_, targets_, &exclusions_};
  if (!options_.expects_generation_for.empty()) layout.expect_generation(options_.expects_generation_for);
  for (const Job& job : stored.jobs) {
    if (job.kind == Job::Kind::reindex && options_.reads_tables) layout.build(job.target, config_);
  }
  return layout;
}

std::unique_ptr<Receiver> Engine::open_receiver(const std::stop_token& stop) {
  const auto on_publish = [this] {
    if (has_published_) return;
    has_published_ = is_open_ = true;
    wakeup_.notify();
  };
  return std::make_unique<StreamReceiver>(
      StreamReceiver::Parts{ports_.connect, epoch_, ports_.sink, output_, dirty_, backlogs_, jobs_, positions_,
                            registry_, indices_, repairs_, ports_.health, state_id_, on_publish},
      layout_.get(), stop);
}

ReaderParts Engine::reader_parts() {
  return {config_,   ports_.connect, epoch_,    targets_,  ports_.sink, output_,  dirty_,
          backlogs_, jobs_,          catch_up_, registry_, indices_,    repairs_, ports_.health};
}

void Engine::read_changes(const std::stop_token& stop) {
  tailrace::read_changes(reader_parts(), layout_.get(), reader_wakeup_, stop);
}

void Engine::run_jobs(JobQueue::Group group, const std::stop_token& stop) {
  const auto on_report = [this, stop](const JobQueue::Entry& entry, const Report& report) {
    switch (entry.job.kind) {
      case Job::Kind::reindex: reindexer_.conclude(entry, report, stop); return false;
      case Job::Kind::audit: conclude_audit(entry.job.target, report); return true;
      default: commands_.take_report(entry.id, report); return true;
    }
  };
  tailrace::run_jobs(reader_parts(), layout_.get(), group, on_report, stop);
}

// The next generation may have missed the same writes, and its swap would bring the differences back.
void Engine::conclude_audit(const std::string& target, const Report& report) {
  if (!config_.audit->repair || (report.missing + report.different + report.extra == 0 && !report.was_resumed)) return;
  if (const auto reindex = reindexer_.find(target); reindex && reindex->job.failure.empty())
    jobs_.add(repairs_.whole_reconcile(reindex->job.target, target + " may have been mended by its audit"));
}

// Nothing is saved until the feed has named its tables, because the state may have been written under other rules.
void Engine::maintain(const std::stop_token& stop) {
  if (!is_open_) return;
  if (timer_) timer_->queue_those_due();
  if (audit_timer_) audit_timer_->queue_those_due(std::chrono::system_clock::now());
  reindexer_.fail_stuck();
  checkpointer_.save_if_due(stop);
}

void Engine::hurry() {
  timer_.reset();
  jobs_.hurry();
}

void Engine::save(const std::stop_token& stop) {
  if (is_open_) checkpointer_.save(stop);
}

void Engine::change_layout(const std::stop_token& stop) {
  has_published_ = false;
  layout_.apply_changes(stop);
  // Save at once, or a crash would leave a new generation that the state does not know.
  checkpointer_.hurry();
  maintain(stop);
}

// The order of these checks matters: a change can become a job, a job makes actions, and those can go to a backlog.
Engine::Outstanding Engine::outstanding(size_t enough_targets) {
  Outstanding left;
  if (options_.reads_tables) {
    left.changes =
        positions_.settle() != positions_.published() || dirty_.settle(ports_.sink.delivered()) != dirty_.pushed();
    left.targets = backlogs_.targets();
    left.targets.merge(jobs_.busy_targets(enough_targets, [&](const std::string& target) {
      return !backlogs_.is_suspended(target) && !backlogs_.is_paused(target);
    }));
  }
  const Ticket submitted = ports_.sink.submitted();
  left.actions = ports_.sink.delivered() < submitted;
  if (options_.reads_tables) left.targets.merge(backlogs_.targets());
  std::erase_if(left.targets, [&](const std::string& target) { return jobs_.is_left_for_later(target); });
  return left;
}

EngineStatus Engine::status() {
  positions_.settle();
  return {positions_.passed().position,
          positions_.oldest_undelivered(),
          registry_.all(),
          ports_.sink.dead_letters(),
          jobs_.entries(),
          backlogs_.causes(),
          backlogs_.pauses(),
          ports_.sink.figures(),
          dirty_.size(),
          began_,
          registry_.audit_differences()};
}

std::vector<std::string> Engine::differences(const std::string& index) {
  std::vector<std::string> sentences;
  const auto parked = backlogs_.causes();
  for (const auto& [target, state] : registry_.all()) {
    if (!index.empty() && target != index) continue;
    for (const std::string& problem : problems_of(target, state))
      sentences.push_back(fmt::format("{}: {}", target, problem));
    if (backlogs_.is_paused(target)) sentences.push_back(target + ": it is paused until `tailrace resume`");
    if (parked.contains(target))
      sentences.push_back(fmt::format("{}: changes are waiting: {}", target, parked.at(target)));
  }
  const auto letters = ports_.sink.dead_letters();
  if (const auto count = index.empty() ? letters.size() : dead_letters_of(letters, index).size(); count > 0) {
    sentences.push_back(fmt::format("{} refused, which `tailrace dead-letters list` shows",
                                    count == 1 ? "1 document was" : with_commas(count) + " documents were"));
  }
  if (ports_.sink.figures().dropped > 0) sentences.emplace_back("some rows made no document");
  return sentences;
}

}  // namespace tailrace
