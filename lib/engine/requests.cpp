#include "lib/engine/requests.hpp"

#include <fmt/format.h>

#include <boost/json/value_from.hpp>

#include "lib/app/status/status.hpp"
#include "lib/base/nearest.hpp"
#include "lib/config/load.hpp"
#include "lib/engine/jobs/worker.hpp"
#include "lib/engine/reindex.hpp"

namespace tailrace {
namespace {

using boost::json::array;
using boost::json::object;
using boost::json::value_from;

constexpr auto kProgressEvery = 200ms;

object to_json(const Report& report) {
  array samples;
  for (const auto& [id, kind, difference] : report.samples) {
    object sample{{"id", id}, {"kind", kind}};
    if (!difference.field.empty()) {
      sample.insert({{"field", difference.field}, {"expected", difference.expected}, {"found", difference.found}});
    } else if (!difference.expected.empty()) {
      sample["reason"] = difference.expected;
    }
    samples.push_back(std::move(sample));
  }
  return {{"checked", report.checked},
          {"missing", report.missing},
          {"extra", report.extra},
          {"different", report.different},
          {"samples", samples},
          {"ids_only", report.ids_only},
          {"problems", value_from(report.problems)}};
}

class Request {
 public:
  Request(Engine& engine, const boost::json::value& request, const ProgressHandler& progress,
          const std::stop_token& stop)
      : engine_{engine},
        books_{engine.books()},
        request_{request},
        index_{text_at(request, "/index")},
        progress_{progress},
        stop_{stop} {}

  // Nobody is left to take the reports.
  ~Request() {
    for (const auto& [target, id] : verifies_) {
      if (books_.board.find(id)) books_.board.cancel(id);
      engine_.take_report(id);
    }
  }

  object serve(const std::string& command) {
    wait_until([&] { return engine_.is_open(); });
    if (!flag("/alone")) books_.board.work_only_on({});
    object result;
    if (command == "verify") {
      result["indices"] = verify();
    } else if (command == "backfill") {
      backfill();
    } else if (command == "retry") {
      retry();
    } else if (command == "reindex") {
      result["differences"] = reindex();
    } else {
      throw SetupError{fmt::format("the running tailrace does not know the request \"{}\"", command),
                       "use the same release for both"};
    }
    result.emplace("differences", value_from(engine_.differences(index_)));
    wait_for(engine_.flush());
    return result;
  }

 private:
  bool flag(std::string_view pointer) const { return at_path(request_, pointer) == true; }

  // The service outlasts an outage, but whoever waits for a request does not.
  void wait_until(const std::function<bool()>& holds) {
    poll_until(
        [&] {
          if (holds()) return true;
          for (const Health::Trouble& trouble : engine_.health().troubles()) {
            if (std::chrono::system_clock::now() - std::max(trouble.since, began_) < engine_.config().give_up_after)
              continue;
            throw std::runtime_error{fmt::format("{}: {}; gave up waiting", trouble.subject, trouble.message)};
          }
          if (Clock::now() >= next_progress_) report_progress();
          return false;
        },
        stop_);
  }

  void report_progress() {
    next_progress_ = Clock::now() + kProgressEvery;
    for (const JobQueue::Entry& entry : books_.board.entries()) {
      if (!entry.begun || entry.job.rows_done == 0 || !entry.job.target.starts_with(index_)) continue;
      return progress_(describe(entry), entry.rows_expected == 0 ? -1
                                                                 : static_cast<double>(entry.job.rows_done) /
                                                                       static_cast<double>(entry.rows_expected));
    }
    progress_("waiting for the index to catch up", -1);
  }

  std::vector<std::string> targets() const {
    const Layout layout = engine_.layout();
    std::vector<std::string> names;
    for (const auto& [target, state] : books_.roster.all()) {
      if (!layout.is_generation(target) && !state.tables.empty()) names.push_back(target);
    }
    if (index_.empty()) return names;
    if (std::ranges::count(names, index_) > 0) return {index_};
    const auto guess = did_you_mean(index_, names);
    throw SetupError{fmt::format("no rule writes to the index {}", index_),
                     guess.empty() ? "check the name, and restart the service if the rule is new" : guess};
  }

  void require_sink(std::string_view command) const {
    if (engine_.config().sink.file.empty()) return;
    throw SetupError{fmt::format("{} needs an index to read, and the sink is a file", command),
                     "set sink.url to a server"};
  }

  void wait_for_delivery() {
    Drain drain;
    wait_until([&] { return drain.done(engine_.output()); });
  }

  object verify() {
    require_sink("verify");
    if (targets().empty()) {
      throw SetupError{"there is nothing to compare, as no rule matches a table with a key that this user can see",
                       "correct the database or the rules, or GRANT SELECT on the tables"};
    }
    for (const std::string& target : targets()) {
      verifies_[target] = books_.board.add(
          {.kind = Job::Kind::verify, .target = target, .reason = "it was asked for", .repairs = flag("/repair")});
    }
    object reports;
    for (const auto& verify : verifies_) {
      wait_until([&] { return !books_.board.find(verify.second); });
      reports[verify.first] = to_json(engine_.take_report(verify.second).value());
    }
    return reports;
  }

  void backfill() {
    const auto names = targets();
    const auto running = books_.board.entries();
    for (const std::string& target : names) {
      auto tables = books_.roster.tables_of(target);
      // One that was cut short, or that a first start has just queued, is joined.
      for (const JobQueue::Entry& entry : running) {
        if (entry.job.kind != Job::Kind::backfill || entry.job.target != target) continue;
        std::erase_if(tables, [&](const TableName& table) {
          return flag("/alone") || std::ranges::count(entry.job.tables, table) > 0;
        });
      }
      if (tables.empty()) continue;
      books_.queue({.kind = Job::Kind::backfill,
                    .target = target,
                    .reason = "it was asked for",
                    .tables = tables,
                    .sweep = engine_.indices() != nullptr});
    }
    const JobQueue::Id last = books_.board.last_id();
    for (const std::string& target : names) wait_until([&] { return !books_.board.will_write(target, last); });
    wait_for_delivery();
  }

  void retry() {
    Dirty dirty;
    for (const auto& [key, letter] : engine_.output().dead_letters()) {
      dirty.rechecks[key.first].insert({key.second, letter.routing});
    }
    books_.dirty.push(std::move(dirty));
    const uint64_t number = books_.dirty.pushed();
    wait_until([&] { return books_.dirty.settle(engine_.output().delivered()) >= number; });
  }

  void wait_for(std::future<void> change) {
    wait_until([&] { return change.wait_for(0s) == std::future_status::ready; });
    change.get();
  }

  array reindex() {
    require_sink("reindex");
    std::unique_lock lock{engine_.reindex_mutex(), std::defer_lock};
    wait_until([&] { return lock.try_lock(); });
    auto job = find_reindex(engine_, index_);
    if (flag("/abort")) {
      if (!job) throw SetupError{fmt::format("no reindex of {} is under way", index_), "there is nothing to abort"};
      wait_for(abort_reindex(engine_, job->job.target, stop_));
      return {};
    }
    if (!job) {
      targets();
      const auto file = text_at(request_, "/config");
      const Config& running = engine_.config();
      Config config = flag("/alone") || file.empty() ? running : load_config(file);
      wait_for(begin_reindex(engine_, index_, std::move(config), flag("/force"), stop_));
      job = find_reindex(engine_, index_);
    } else if (!job->job.failure.empty()) {
      books_.board.add(Job{.kind = Job::Kind::reconcile,
                           .target = job->job.target,
                           .reason = "it failed verification",
                           .tables = books_.roster.tables_of(job->job.target),
                           .sweep = true});
      books_.board.set_failure(job->id, "");
    }
    lock.unlock();
    std::optional<JobQueue::Entry> now;
    wait_until([&] { return !job || !(now = books_.board.find(job->id)) || !now->job.failure.empty(); });
    if (now) return {now->job.failure};
    wait_for(engine_.flush());
    if (job && books_.roster.of(index_).concrete != job->job.target)
      throw std::runtime_error{"the reindex was aborted"};
    return {};
  }

  Engine& engine_;
  Books& books_;
  const boost::json::value& request_;
  const std::string index_;
  const ProgressHandler& progress_;
  const std::stop_token stop_;
  const std::chrono::system_clock::time_point began_ = std::chrono::system_clock::now();
  Clock::time_point next_progress_;
  std::map<std::string, JobQueue::Id> verifies_;
};

}  // namespace

std::string ends_of(const Config& config) {
  return fmt::format("{}/{} to {}{}", config.source.address(), config.source.database,
                     fmt::join(config.sink.nodes, ", "), config.sink.file.string());
}

boost::json::value serve(Engine& engine, const boost::json::value& request, const ProgressHandler& progress,
                         const std::stop_token& stop) {
  const auto command = text_at(request, "/command");
  if (const auto wanted = text_at(request, "/ends"); !wanted.empty() && wanted != ends_of(engine.config())) {
    throw SetupError{
        fmt::format("the tailrace that runs on this state syncs {}, and not {}", ends_of(engine.config()), wanted),
        "leave out --source and --sink, or use another state"};
  }
  if (command == "status") return to_json(status_of(engine));
  return Request{engine, request, progress, stop}.serve(command);
}

}  // namespace tailrace
