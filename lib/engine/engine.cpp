#include "lib/engine/engine.hpp"

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/jobs/worker.hpp"
#include "lib/engine/reindex.hpp"

namespace tailrace {
namespace {

constexpr auto kSaveEvery = 500ms;
constexpr auto kLongestDrain = 10s;
// A feed that ran for this long has not failed for the same reason as before.
constexpr auto kSteadyRun = 10s;

Books::Repairs repairs_for(const Config& config, Engine::Role role) {
  if (role == Engine::Role::observer) return Books::Repairs::ignored;
  return config.source.report_only ? Books::Repairs::reported : Books::Repairs::made;
}

}  // namespace

// The threads that work by one layout.
struct Engine::Session {
  explicit Session(Engine& engine)
      : layout{engine.layout()},
        intake{layout, engine.books_, *engine.output_, engine.indices_.get(), engine.health_},
        reader{engine.wakeup_},
        feed{engine.wakeup_} {}

  const Layout layout;
  Intake intake;
  ThreadGroup reader;
  ThreadGroup feed;
};

Engine::Engine(const Config& config, Options options, Checkpoint stored, Store* store, Feed& feed, Health& health)
    : config_{config},
      options_{std::move(options)},
      store_{store},
      feed_{feed},
      health_{health},
      saved_{std::move(stored)},
      output_{open_output()},
      books_{saved_, *output_, health, repairs_for(config, options_.role)},
      layout_{config, targets_, &books_.exclusions} {
  if (outbox_ != nullptr && store_ != nullptr) indices_ = std::make_unique<Indices>(config, books_, health);
  // Nothing can repair a file, so its drift is told only by the run that causes it.
  for (const auto& [target, state] : saved_.indices) {
    if (printer_ != nullptr) books_.roster.update(target, [](IndexState& kept) { kept.drift.clear(); });
  }
  if (!options_.expects_generation_for.empty()) layout_.expect_generation(options_.expects_generation_for);
  books_.board.work_only_on(options_.only_index);
  for (const Job& job : saved_.jobs) {
    if (job.kind == Job::Kind::reindex && options_.reads_tables) layout_.build(job.target, config);
  }
}

Engine::~Engine() = default;

std::unique_ptr<Output> Engine::open_output() {
  if (options_.role == Role::dry_run || !config_.sink.file.empty()) {
    auto printer =
        options_.role == Role::dry_run ? FileSink::to_standard_output() : FileSink::appending_to(config_.sink.file);
    printer_ = printer.get();
    return printer;
  }
  BulkWriter::Hooks hooks{.may_send = [this] { return store_ != nullptr && store_->held(); },
                          .ceiling_needed =
                              [this] {
                                if (!ceiling_needed_.exchange(true)) wakeup_.notify();
                              },
                          .index_missing = [this](const Target& target) { indices_->report_missing(target); },
                          .backlog =
                              [this](const Target& target) {
                                // The searches of a service's users are not to wait for a refresh.
                                if (options_.role == Role::one_shot) indices_->report_backlog(target);
                              }};
  auto outbox = std::make_unique<BulkWriter>(config_.sink, health_, saved_.version_ceiling, saved_.dead_letters,
                                             std::move(hooks));
  outbox_ = outbox.get();
  return outbox;
}

bool Engine::run(const std::stop_token& stop) {
  if (indices_) {
    helpers_.start([this](const std::stop_token& done) { outbox_->run(done); });
    helpers_.start([this](const std::stop_token& done) { indices_->guard(done); });
  }
  start_session();
  if (options_.errand) errand_.start([this](const std::stop_token& done) { options_.errand(*this, done); });
  bool done = false;
  try {
    done = work_until_done(stop);
    wind_down();
  } catch (const LostState&) {
    throw;
  } catch (...) {
    // What was delivered before the failure need not be sent again.
    errand_.stop();
    leave();
    throw;
  }
  leave();
  return done;
}

void Engine::start_session() {
  books_.board.release_all();
  session_ = std::make_unique<Session>(*this);
  Session& session = *session_;
  session.feed.start([this, &session](const std::stop_token& stop) { run_feed(session.intake, stop); });
  if (options_.reads_tables)
    session.reader.start([this, &session](const std::stop_token& stop) { run_reader(session, stop); });
}

void Engine::run_feed(Intake& intake, const std::stop_token& stop) {
  for (Backoff backoff;; sleep_for(backoff.next(), stop)) {
    const auto began = Clock::now();
    try {
      feed_.run(intake, stop);
      return intake.source_is_well();
    } catch (const Outage& outage) {
      health_.fail("source", outage.what());
    } catch (const SetupError& refusal) {
      // What worked at the start, such as a password, may work again.
      if (options_.role != Role::service || !(opened_ || intake.is_open())) throw;
      health_.fail("source", refusal.what());
    }
    if (Clock::now() - began > kSteadyRun) backoff.reset();
  }
}

void Engine::run_reader(Session& session, const std::stop_token& stop) {
  poll_until([&] { return session.intake.is_open(); }, stop);
  const auto map_fields = [&](const std::vector<const RoutePlan*>& plans) {
    if (indices_) indices_->prepare(session.layout, plans, stop);
  };
  TableReader reader{config_, session.layout, stop, map_fields};
  std::optional<SinkClient> sink;
  if (outbox_ != nullptr) sink.emplace(config_.sink);
  JobContext context{config_.source, reader, sink ? &*sink : nullptr, targets_, books_, *output_, feed_, stop};
  Worker{context, health_, options_.role == Role::service,
         [this](const JobQueue::Entry& entry, const Report& report) { return take_verdict(entry, report); }}
      .run();
}

bool Engine::take_verdict(const JobQueue::Entry& entry, const Report& report) {
  if (entry.job.kind == Job::Kind::reindex) {
    conclude_reindex(*this, entry, report);
    return false;
  }
  const std::scoped_lock lock{mutex_};
  reports_[entry.id] = report;
  return true;
}

bool Engine::work_until_done(const std::stop_token& stop) try {
  std::function<bool()> fence;
  for (Clock::duration pause = 0s;; wakeup_.wait(pause, stop)) {
    throw_if_stopped(stop);
    helpers_.check();
    session_->reader.check();
    bool feeding = session_->feed.check();
    const bool on_errand = errand_.check();
    if (session_->intake.is_open()) opened_ = true;
    if (apply_changes(stop)) feeding = true;
    keep_checkpoint(stop);

    if (options_.errand && !on_errand && feeding) {
      if (!fence) fence = health_.persist("source", stop, [&] { return feed_.fence(stop); });
      if (session_->intake.is_open() && fence()) session_->feed.stop();
    }
    if (!feeding) books_.board.hurry();
    // In this order, as a dirty document can become a job, and a job makes actions.
    if (!feeding && !on_errand && (!options_.reads_tables || (books_.all_delivered() && books_.board.idle())) &&
        output_->delivered() == output_->submitted()) {
      return true;
    }
    const bool ends_soon = !opened_ || !feeding || fence;
    pause = ends_soon ? std::clamp<Clock::duration>(pause + 1ms, 1ms, 20ms) : kSaveEvery;
  }
} catch (const Stopped&) {
  log::info("stopping");
  return false;
}

bool Engine::apply_changes(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  auto changes = std::exchange(changes_, {});
  lock.unlock();
  if (changes.empty()) return false;
  session_.reset();
  poll_until(
      [&] {
        helpers_.check();
        keep_checkpoint(stop);
        return output_->delivered() == output_->submitted();
      },
      stop);
  Layout layout = this->layout();
  for (Change& change : changes) change(layout, stop);
  lock.lock();
  layout_ = layout;
  lock.unlock();
  // At once, or a crash would leave a new generation that the state does not know.
  next_save_ = {};
  keep_checkpoint(stop);
  start_session();
  return true;
}

void Engine::keep_checkpoint(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto flushes = std::ssize(flushes_);
  lock.unlock();
  if (!opened_ || (Clock::now() < next_save_ && !ceiling_needed_ && flushes == 0)) return;
  try {
    save(stop);
    lock.lock();
    for (auto left = flushes; left > 0; --left, flushes_.pop_front()) flushes_.front().set_value();
    lock.unlock();
    health_.clear("state");
  } catch (const Outage& outage) {
    health_.fail("state", outage.what());
    sleep_for(kSaveEvery, stop);
  }
  next_save_ = Clock::now() + kSaveEvery;
}

void Engine::save(const std::stop_token& stop) {
  ceiling_needed_ = false;
  const uint64_t mark = books_.passed_mark();
  Checkpoint checkpoint;
  books_.enter_into(checkpoint);
  if (store_ == nullptr) return;
  // After the position, so that they hold every refusal that it has passed.
  checkpoint.dead_letters = output_->dead_letters();
  std::erase_if(checkpoint.dead_letters, [&](const auto& letter) {
    const bool is_orphan = !checkpoint.indices.contains(letter.first.first);
    if (is_orphan) output_->drop_dead_letters(letter.first.first, letter.first.second);
    return is_orphan;
  });
  checkpoint.version_ceiling = outbox_ != nullptr ? outbox_->wanted_ceiling() : saved_.version_ceiling;
  const bool is_stored = checkpoint == saved_ && store_->held();
  if (!is_stored || mark != books_.saved_mark) output_->sync();
  if (!is_stored) {
    store_->save(checkpoint, stop);
    if (outbox_ != nullptr) outbox_->ceiling_stored(checkpoint.version_ceiling);
    saved_ = std::move(checkpoint);
  }
  books_.saved_mark = mark;
}

// The last steps of a run that still owns the state. The next run makes up for any that fails.
void Engine::leave() {
  session_.reset();
  try {
    if (opened_) save(TimeLimit{5s}.token());
  } catch (const std::exception& error) {
    log::warning("the checkpoint was not saved, so the next run repeats some changes: {}", error.what());
  }
  helpers_.stop();
  if (indices_) indices_->resume_refreshes();
}

void Engine::wind_down() {
  errand_.stop();
  if (session_) session_->feed.stop();
  const TimeLimit limit{kLongestDrain};
  const auto drain = [&](auto&& is_done) {
    poll_until(
        [&] {
          helpers_.check();
          keep_checkpoint(limit.token());
          return is_done();
        },
        limit.token());
  };
  try {
    if (session_ && opened_ && options_.reads_tables)
      drain([&] { return books_.passed_mark() == books_.ledger.published(); });
    session_.reset();
    drain([&] { return output_->delivered() == output_->submitted(); });
  } catch (const Stopped&) {
    log::warning("not all was delivered in time; the next run sends the rest");
  }
}

BulkWriter::Figures Engine::figures() {
  return outbox_ != nullptr ? outbox_->figures() : BulkWriter::Figures{{output_->delivered()}};
}

std::vector<std::string> Engine::differences(const std::string& index) {
  auto sentences = books_.differences(index);
  const auto letters = output_->dead_letters();
  if (const auto count = index.empty() ? letters.size() : dead_letters_of(letters, index).size(); count > 0) {
    sentences.push_back(fmt::format("{} refused, which `tailrace dead-letters list` shows",
                                    count == 1 ? "1 document was" : with_commas(count) + " documents were"));
  }
  if (printer_ != nullptr && printer_->rejected() > 0) sentences.push_back("some rows made no document");
  return sentences;
}

Layout Engine::layout() const {
  const std::scoped_lock lock{mutex_};
  return layout_;
}

std::future<void> Engine::while_paused(std::function<void(Layout&, const std::stop_token&)> change) {
  const std::scoped_lock lock{mutex_};
  wakeup_.notify();
  return changes_.emplace_back(std::move(change)).get_future();
}

std::future<void> Engine::flush() {
  const std::scoped_lock lock{mutex_};
  wakeup_.notify();
  return flushes_.emplace_back().get_future();
}

std::optional<Report> Engine::take_report(JobQueue::Id id) {
  const std::scoped_lock lock{mutex_};
  auto node = reports_.extract(id);
  return node ? std::optional{std::move(node.mapped())} : std::nullopt;
}

const Config& Engine::keep(Config config) {
  const std::scoped_lock lock{mutex_};
  return configs_.emplace_back(std::move(config));
}

}  // namespace tailrace
