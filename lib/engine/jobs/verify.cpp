// Compares an index with its tables. It first compares sums, and then looks closer at the ids whose sums differ.
#include "lib/engine/jobs/bucket_sums.hpp"
#include "lib/engine/jobs/delete_guard.hpp"
#include "lib/engine/jobs/inspector.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostSamplesOfKind = 5;

class Verify final : public Task {
 public:
  Verify(const Assignment& assignment, std::function<void(const Report&)> on_report)
      : Task{assignment}, on_report_{std::move(on_report)} {
    job_.cursor = {};
    job_.rows_done = 0;
  }
  Verify(const Verify&) = delete;
  ~Verify() override { end_scan(); }

  Step step() override {
    if (phase_ == Phase::waiting || inspector_.has_suspects()) {
      if (!inspector_.has_caught_up()) return Step::waiting;
      phase_ == Phase::waiting ? begin() : confirm();
    } else if (job_.verified) {
      return confirm_earlier_result();
    } else if (phase_ == Phase::summing) {
      sum();
    } else if (!job_.tables.empty()) {
      advance([&](const TableName& table) { return compare(table); });
    } else if (guard_ && guard_->step() == DeleteGuard::Verdict::counting) {
      return Step::more;
    } else if (is_unconfirmed_ && job_.repairs && !is_held()) {
      context_.index_manager.confirm(job_.target, context_.stop);
      is_unconfirmed_ = false;
    } else if (job_.sweep) {
      sweep();
    } else if (job_.repairs && !has_retried_letters_) {
      context_.writer.retry_dead_letters(job_.target);
      has_retried_letters_ = true;
    } else {
      return is_drained(drain_) ? finish() : Step::waiting;
    }
    return Step::more;
  }

 private:
  enum class Phase { waiting, summing, inspecting };

  void begin() {
    drifts_before_ = context_.registry.drifts_declared(job_.target);
    is_unconfirmed_ = context_.registry.is_unconfirmed(job_.target);
    if (is_unconfirmed_ && job_.repairs && !job_.forced) guard_.emplace(context_, job_.target);
    const auto has_pipeline = [](const Rule* rule) { return !rule->pipeline.empty(); };
    if (std::ranges::none_of(context_.reader.layout().rules_of(job_.target), has_pipeline))
      sums_.emplace(context_, job_.target);
    enter(sums_ ? Phase::summing : Phase::inspecting);
  }

  void enter(Phase phase) {
    phase_ = phase;
    job_.tables = context_.registry.tables_of(job_.target);
    job_.cursor = {};
    job_.rows_done = 0;
    job_.sweep = true;
    compared_.clear();
  }

  // A generation that has waited for --swap is not compared again.
  Step confirm_earlier_result() {
    for (std::string& problem : problems_of(job_.target, context_.registry.of(job_.target)))
      report_.problems.insert(std::move(problem));
    on_report_(report_);
    return Step::done;
  }

  // Spare readers go through the tables while this thread lists the index.
  void sum() {
    if (!job_.tables.empty()) advance([&](const TableName& table) { return sum_rows(table); });
    if (sums_suit_ == false) {
      end_scan();
      sums_.reset();
      return enter(Phase::inspecting);
    }
    // Under a throttle, the listing would be left open for as long as the tables take.
    if (job_.tables.empty() || rows_per_second() == 0) job_.rows_done += sums_->add_stored(job_.tables.empty());
    if (!job_.tables.empty() || !sums_->are_all_stored()) return;
    if (!sums_->are_all_equal()) return enter(Phase::inspecting);
    report_.checked = sums_->documents_made();
    phase_ = Phase::inspecting;
    job_.sweep = false;
  }

  TableReader::Page sum_rows(const TableName& table) {
    const auto make_work = [this, table](JobContext& context) {
      return [this, table, &context](const KeyRange& range) { return sum_page(context, table, range); };
    };
    auto page = scan(table, make_work, effort());
    if (page.is_last) compared_.insert(table);
    return page;
  }

  TableReader::Page sum_page(JobContext& context, const TableName& table, const KeyRange& range) {
    // Nothing is written from these pages, so they only have to be as new as the verify.
    if (range.after == Cursor{} || !context.reader.is_of(context.epoch)) context.writer.await_stream();
    auto page = context.reader.read(context.reader.plans(job_.target, table), range, most_rows());
    if (&context == &context_ && !sums_suit_) sums_suit_ = sums_->suits(page.documents);
    sums_->add_made(page.documents);
    return page;
  }

  // While the listing is the slower side, more readers would only compete with it.
  TableScan::Effort effort() const {
    using enum TableScan::Effort;
    if (!sums_->is_listing()) return all_readers;
    return sums_->documents_made() > sums_->documents_listed() ? one_spare_reader : spare_readers;
  }

  IdFilter ids_in_doubt() const {
    if (!sums_) return {};
    return [this](std::string_view id) { return sums_->differs(id); };
  }

  bool is_held() { return guard_ && guard_->step() == DeleteGuard::Verdict::held; }

  TableReader::Page compare(const TableName& table) {
    auto page = inspector_.compare(table, job_.cursor, most_rows(), ids_in_doubt());
    if (page.is_last) compared_.insert(table);
    return page;
  }

  void sweep() {
    if (!sweep_) sweep_.emplace(context_, job_.target, Search{}, ids_in_doubt());
    const auto page = inspector_.sweep(*sweep_);
    if (!page) return sweep_.reset();
    if (page->is_first && !job_.repairs) report_.extra = 0;
    job_.rows_done += page->examined;
    job_.sweep = !page->is_last;
  }

  void confirm() {
    const auto [wrong, extras] = inspector_.confirm();
    if (job_.repairs && !extras.empty() && !is_held()) context_.writer.recheck(job_.target, extras, Deletes::proved);
    for (const Report::Sample& sample : wrong) {
      if (++report_.count_of(sample) <= kMostSamplesOfKind) report_.samples.push_back(sample);
    }
    inspector_.dismiss_suspects();
  }

  Step finish() {
    for (const auto& [name, table] : context_.registry.of(job_.target).tables) {
      if (!compared_.contains(name)) {
        if (!table.problem.empty()) report_.problems.insert(table.problem);
      } else if (job_.repairs || report_.is_clean()) {
        context_.registry.set_problem(job_.target, name, "");
      }
    }
    const std::string doubt = sweep_ ? sweep_->unattributed() : "";
    if (!doubt.empty()) report_.problems.insert(doubt);
    if (!is_held() && (job_.repairs || (report_.is_clean() && report_.is_fully_compared()))) {
      if (is_unconfirmed_) context_.index_manager.confirm(job_.target, context_.stop);
      context_.registry.set_undeleted(job_.target, doubt);
      context_.registry.clear_drift(job_.target, drifts_before_);
    }
    on_report_(report_);
    return Step::done;
  }

  const std::function<void(const Report&)> on_report_;
  Inspector inspector_{context_, job_.target, {.repairs = job_.repairs, .rewrites_doubtful = job_.repairs}};
  Report& report_ = inspector_.report();
  Phase phase_ = Phase::waiting;
  std::optional<BucketSums> sums_;
  std::optional<bool> sums_suit_;  // Decided by the first page.
  uint64_t drifts_before_ = 0;
  bool is_unconfirmed_ = false;
  bool has_retried_letters_ = false;
  std::optional<DeleteGuard> guard_;
  std::set<TableName> compared_;
  std::optional<Sweep> sweep_;
  Drain drain_;
};

}  // namespace

std::unique_ptr<Task> make_verify(const Assignment& assignment, std::function<void(const Report&)> on_report) {
  return std::make_unique<Verify>(assignment, std::move(on_report));
}

}  // namespace tailrace
