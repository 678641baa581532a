#include "lib/app/control/sink_service.hpp"

#include "lib/app/wiring/sinks.hpp"
#include "lib/app/wiring/sources.hpp"

namespace tailrace::control {
namespace {

constexpr auto kRetryRefusalAfter = 5s;
constexpr auto kLookForEngineEvery = 100ms;
const std::string kStartSubject = "start";

// The index behind the name that a request is to reindex. It is empty for any other request.
std::string generation_to_replace(Engine& engine, const boost::json::value& request) {
  if (text_at(request, "/command") != "reindex") return {};
  return engine.status().indices[text_at(request, "/index")].concrete;
}

}  // namespace

// While it lives, other threads may use the engine.
class SinkService::Presence {
 public:
  Presence(SinkService& service, Term& term, Engine& engine) : service_{service}, running_{term, engine} {
    const std::scoped_lock lock{service_.running_mutex_};
    service_.running_ = &running_;
  }
  Presence(const Presence&) = delete;
  ~Presence() {
    service_.has_opened_ = running_.engine.is_open();
    // Otherwise the next engine would go back to --from.
    if (service_.has_opened_) service_.span_ = {};
    running_.end.request_stop();
    const std::scoped_lock lock{service_.running_mutex_};
    service_.running_ = nullptr;
  }

 private:
  SinkService& service_;
  Running running_;
};

SinkService::SinkService(Feed::Span span, Handler handler, Wakeup& wakeup)
    : handler_{std::move(handler)}, wakeup_{wakeup}, span_{std::move(span)} {
  thread_.start([this](const std::stop_token&) { run(); });
}

void SinkService::assign(std::optional<Config> config, bool names_sink) {
  auto term = std::make_shared<Term>();
  if (config && names_sink) term->log_context.sink = config->sink.name;
  term->config = std::move(config);
  const std::scoped_lock lock{mutex_};
  std::exchange(term_, std::move(term))->end.request_stop();
}

void SinkService::end() {
  const std::scoped_lock lock{mutex_};
  is_ending_ = true;
  term_->end.request_stop();
}

std::shared_ptr<SinkService::Term> SinkService::current_term() {
  const std::scoped_lock lock{mutex_};
  return term_;
}

bool SinkService::check() {
  const std::shared_lock lock{running_mutex_};
  if (running_ != nullptr && running_->engine.is_open()) {
    const log::Scope scope{running_->term.log_context};
    running_->term.health.clear(kStartSubject);
    const std::scoped_lock term_lock{mutex_};
    running_->term.refusal.reset();
  }
  return thread_.check();
}

bool SinkService::is_settled() {
  const auto term = current_term();
  if (!term->has_begun) return false;
  if (!term->config || refusal()) return true;
  const Status now = status();
  const auto holds_up_all = [](const Health::Trouble& trouble) { return trouble.index.empty(); };
  return now.phase != Status::Phase::starting || std::ranges::any_of(now.troubles, holds_up_all);
}

std::optional<SetupError> SinkService::refusal() {
  const std::scoped_lock lock{mutex_};
  return term_->refusal;
}

void SinkService::report_refusal() {
  const auto term = current_term();
  const log::Scope scope{term->log_context};
  if (const auto why = refusal()) term->health.fail(kStartSubject, why->what());
}

void SinkService::run() try {
  while (true) {
    const auto term = current_term();
    const log::Scope scope{term->log_context};
    try {
      run_term(term);
    } catch (const Stopped&) {
    }
    if (const std::scoped_lock lock{mutex_}; is_ending_) break;
  }
  drop_state();
} catch (...) {
  drop_state();
  throw;
}

void SinkService::run_term(const std::shared_ptr<Term>& term) {
  const std::stop_token stop = term->end.get_token();
  term->has_begun = true;
  while (!term->config) sleep_for(1h, stop);
  const auto wait_out = [&](const SetupError& refusal) {
    {
      const std::scoped_lock lock{mutex_};
      term->refusal = refusal;
    }
    wakeup_.notify();
    sleep_for(kRetryRefusalAfter, stop);
  };
  while (true) {
    throw_if_stopped(stop);
    has_opened_ = false;
    try {
      const auto feed = open_feed(*term->config, span_, term->health);
      take_state(term);
      run_engine(*term, *feed);
    } catch (const LostState& loss) {
      term->health.note("state", loss.what());
      span_ = {};
      drop_state();
    } catch (const SetupError& refusal) {
      if (has_opened_) throw;
      wait_out(refusal);
    } catch (const std::system_error& error) {
      // A file that cannot be written must not end the other sinks.
      if (term->config->sinks.size() < 2) throw;
      wait_out({error.what(), "see that the disk has room"});
    }
  }
}

void SinkService::take_state(const std::shared_ptr<Term>& term) {
  const Config& config = term->config.value();
  const std::stop_token stop = term->end.get_token();
  require_sink(config);
  if (server_) {
    if (store_term_ == term) return;
    term->health.persist("sink", stop, [&] { reconnect_store(*store_, config, stop); });
  } else {
    const std::scoped_lock lock{mutex_};
    store_ = open_store(config);
  }
  store_term_ = term;
  if (server_) return;
  store_->acquire(true, term->health, stop);
  server_.emplace(store_->socket(stop), handler_);
}

void SinkService::drop_state() {
  server_.reset();
  std::shared_ptr<Store> store;  // It releases its lease outside the lock.
  const std::scoped_lock lock{mutex_};
  store.swap(store_);
}

void SinkService::run_engine(Term& term, Feed& feed) {
  const std::stop_token stop = term.end.get_token();
  Owner owner{term.config.value(), Runner::Lifetime::service, {.audits = true}, feed, *store_, term.health, stop};
  const Presence presence{*this, term, owner.engine()};
  owner.runner().run(stop);
}

Status SinkService::status() {
  if (const std::shared_lock lock{running_mutex_}; running_ != nullptr)
    return status_of(running_->engine, running_->term.health);
  const std::scoped_lock lock{mutex_};
  return status_of(term_->health, store_ ? store_->other_owner() : "");
}

boost::json::value SinkService::serve(const boost::json::value& request, const ProgressHandler& progress,
                                      const std::stop_token& stop) {
  const auto began = std::chrono::system_clock::now();
  for (std::string generation;; sleep_for(kLookForEngineEvery, stop)) {
    std::shared_lock lock{running_mutex_};
    if (running_ == nullptr) {
      lock.unlock();
      const auto term = current_term();
      if (const auto why = refusal()) throw SetupError{*why};
      for (const Health::Trouble& trouble : term->health.troubles())
        give_up_if_lasting(trouble, term->config.value().give_up_after, began);
      progress("waiting for the service to start", -1);
      continue;
    }
    // A reindex that was swapped in just before the reload must not be made again.
    const auto before = std::exchange(generation, generation_to_replace(running_->engine, request));
    if (!before.empty() && before != generation) return boost::json::object{{"differences", boost::json::array{}}};

    Term& term = running_->term;
    const log::Scope scope{term.log_context};
    std::stop_source either;
    const auto cut = [&] { either.request_stop(); };
    const std::stop_callback on_stop{stop, cut};
    const std::stop_callback on_end{running_->end.get_token(), cut};
    try {
      return tailrace::serve(term.config.value(), running_->engine, term.health, request, progress, either.get_token());
    } catch (const Stopped&) {
      if (!running_->end.stop_requested()) throw;
    }
  }
}

}  // namespace tailrace::control
