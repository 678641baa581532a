#include "lib/app/plan/plan.hpp"

#include "lib/app/check/inspection.hpp"
#include "lib/app/plan/rehearsal.hpp"
#include "lib/app/plan/samples.hpp"
#include "lib/app/wiring/sinks.hpp"
#include "lib/app/wiring/sources.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/jobs/delete_guard.hpp"
#include "lib/engine/routing/exclusions.hpp"

namespace tailrace::plan {
namespace {

// A real pass counts the whole index. A plan judges a larger one by this many documents.
constexpr uint64_t kMostCounted = 100'000;

class Planner {
 public:
  Planner(const Config& config, bool is_running, std::stop_token stop)
      : config_{config}, is_running_{is_running}, stop_{std::move(stop)} {
    for (const Job& job : stored_.jobs) {
      if (job.kind == Job::Kind::reindex) layout_.build(job.target, config_);
    }
  }

  std::map<std::string, IndexPlan> run() {
    const RuleNeeds needs{layout_};
    tables_ = survey(needs, reader_.database(), false);
    require_named_tables(needs, tables_, rehearsal_.registry().tables(), reader_.database());
    flavour_ = sink_->identify(stop_);
    rehearsal_.admit(layout_, tables_, stop_);

    std::map<std::string, IndexPlan> plans;
    for (const auto& [target, state] : stored_.indices)
      plans[target].reasons = {"it has no rule any more, and is left as it is"};
    for (const auto& [target, state] : rehearsal_.registry().all()) plans[target] = plan_of(target, state);
    return plans;
  }

 private:
  IndexPlan plan_of(const std::string& target, const IndexState& state) {
    IndexPlan plan;
    std::set<TableName> to_read;
    bool sweeps = false;
    for (const Job& job : rehearsal_.jobs_of(target)) {
      if (job.kind != Job::Kind::backfill && job.kind != Job::Kind::reconcile) continue;
      if (plan.action != "reconcile") plan.action = name_of(job.kind);
      plan.reasons.push_back(job.reason);
      to_read.insert(job.tables.begin(), job.tables.end());
      sweeps |= job.sweep;
    }
    const auto misfits =
        layout_.is_being_replaced(target) ? std::set<std::string>{} : reasons_to_reindex(target, state);
    if (!misfits.empty()) plan.action = "reindex";
    plan.reasons.insert(plan.reasons.end(), misfits.begin(), misfits.end());
    add_circumstances(target, state, plan.reasons);
    if (plan.action == "none") return plan;

    std::vector<TableName> tables{to_read.begin(), to_read.end()};
    if (tables.empty() || !misfits.empty()) tables = rehearsal_.registry().tables_of(target);
    std::erase_if(tables, [&](const TableName& table) { return !tables_.contains(table); });
    for (const TableName& table : tables) plan.rows += reader_.database().estimate_rows(table);
    // No document can be looked up by its id behind an alias for several indices.
    if (const auto index = indices_.is_family(target) ? std::nullopt : sink_->find(target, stop_);
        index && unfit_for_writing(target, *index))
      return plan;
    const auto strays = sweeps ? count_deletes(target, state, plan) : std::set<DocumentRef>{};
    plan.samples = take_samples(context_, target, tables, strays);
    return plan;
  }

  std::set<std::string> reasons_to_reindex(const std::string& target, const IndexState& state) {
    std::list<RoutePlan> plans;
    for (const auto& [name, followed] : state.tables) {
      if (!tables_.contains(name)) continue;
      try {
        for (const Route& route : layout_.routes_from(name, target))
          plans.emplace_back(route, finder_of(tables_), layout_.timezone(), Binding::lenient);
      } catch (const SetupError&) {
        // The table no longer fits a rule that has not changed. The start goes on without it too.
      }
    }
    if (plans.empty()) return {};
    const IndexSpec spec = check::spec_of(layout_, plans, flavour_);
    std::vector<std::string> names{target};
    if (is_family(spec.rules)) {
      const Roster roster = Roster::read(*sink_, target, spec.is_generation, spec.rules, stop_).value_or(Roster{});
      if (const auto unfit = roster.unfit_for_writing(target)) return {unfit->cause()};
      names = roster.indices(kAnywhere);
    }
    std::set<std::string> reasons;
    for (auto name = names.begin(); name != names.end() && reasons.empty(); ++name) {
      const auto index = sink_->find(*name, stop_);
      if (!index) continue;
      if (const auto unfit = unfit_for_writing(*name, *index)) return {unfit->cause()};
      if (const auto unapplied = spec.unapplied_mapping(*index, state.writer)) reasons.insert(*unapplied);
      for (const std::string& misfit : check::mapping_misfits(spec, *index, flavour_)) reasons.insert(misfit);
    }
    return reasons;
  }

  void add_circumstances(const std::string& target, const IndexState& state, std::vector<std::string>& reasons) const {
    if (layout_.is_being_replaced(target)) reasons.emplace_back("a reindex is under way, which will replace it");
    if (is_paused(stored_.paused, target)) reasons.emplace_back("it is paused until `tailrace resume`");
    if (!layout_.is_generation(target) && config_.audit.has_value() != (state.audit_period_began_at != 0))
      reasons.emplace_back(config_.audit ? "the service will audit it" : "it will not be audited any more");
    std::ranges::copy(problems_of(target, state), std::back_inserter(reasons));
    for (const Job& job : stored_.jobs) {
      if (is_running_ && job.target == target && writes(job))
        reasons.push_back(fmt::format("the service has a {} that is not finished", name_of(job.kind)));
    }
  }

  // Returns some of the documents that the sweep would delete.
  std::set<DocumentRef> count_deletes(const std::string& target, const IndexState& state, IndexPlan& plan) {
    Sweep sweep{context_, target};
    if (!sweep.is_possible()) return {};
    if (!indices_.is_family(target)) {
      const auto index = sink_->find(target, stop_);
      // A backfill sweeps only an index that tailrace created.
      if (!index || (plan.action == "backfill" && !index->writers().is_object())) return {};
    }
    std::set<DocumentRef> some;
    uint64_t to_delete = 0;
    uint64_t total = 0;
    bool is_whole = false;
    for (uint64_t examined = 0; !is_whole && examined < kMostCounted;) {
      Sweep::Page page = sweep.next();
      to_delete += page.strays.size();
      total += page.own;
      examined += page.examined;
      is_whole = page.is_last;
      if (some.empty()) some = std::move(page.strays);
    }
    const std::string_view extent = is_whole ? "" : ", to judge by a part of the index";
    const auto excess =
        state.unconfirmed ? excess_of_deletes(layout_.rules_of(target), to_delete, total) : std::nullopt;
    if (excess) {
      plan.held = fmt::format("the pass would delete {}{}{}", *excess, extent,
                              indices_.is_family(target) ? ", unless they move to other members" : "");
    } else if (to_delete > 0) {
      plan.reasons.push_back(
          fmt::format("{} of {} documents would be deleted{}", with_commas(to_delete), with_commas(total), extent));
    }
    return some;
  }

  const Config& config_;
  const bool is_running_;
  const std::stop_token stop_;
  const Checkpoint stored_ = open_store(config_)->load(stop_).value_or(Checkpoint{});
  const std::unique_ptr<IndexClient> sink_ = open_index_client(config_);
  Targets targets_;
  Exclusions exclusions_{stored_.exclusions};
  Layout layout_{config_, targets_, &exclusions_};
  Rehearsal rehearsal_{config_, stored_, *sink_, !is_running_};
  TableReader reader_{row_connector_for(config_), layout_, stop_};
  TargetReader indices_{*sink_, layout_, stop_};
  const ReadContext context_{reader_, indices_, rehearsal_.registry(), stop_};
  Catalog tables_;
  SinkFlavour flavour_{};
};

}  // namespace

std::map<std::string, IndexPlan> make_plan(const Config& config, bool is_running, const std::stop_token& stop) {
  return Planner{config, is_running, stop}.run();
}

}  // namespace tailrace::plan
