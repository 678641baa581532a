// A slow comparison that the service runs by itself. It goes page by page, so that a checkpoint can hold its place.
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/base/text.hpp"
#include "lib/engine/jobs/inspector.hpp"

namespace tailrace {
namespace {

// A listing cannot be resumed, so the sweep lists the index in slices. Each costs the sink a quick pass over it.
constexpr uint64_t kDocumentsPerSlice = 2000;
constexpr uint64_t kMostSlices = 64;
// In place of a key's description. The cursor's values are then the next slice, and the number of slices.
const std::string kSlicesOrder = "slices";

const std::string kAuditFoundDifferences = "the audit has found documents that differ from their rows";

class Audit final : public Task {
 public:
  Audit(const Assignment& assignment, std::function<void(const Report&)> on_report)
      : Task{assignment}, on_report_{std::move(on_report)} {}

  // A page with suspects counts as progress only once they are dealt with.
  Step step() override {
    if (!has_begun_ || inspector_.has_suspects()) {
      if (!inspector_.has_caught_up()) return Step::waiting;
      has_begun_ ? confirm() : begin();
    } else if (!job_.tables.empty()) {
      advance([&](const TableName& table) { return inspector_.compare(table, job_.cursor, most_rows()); });
    } else if (job_.sweep) {
      sweep();
    } else {
      if (config_.repair && !std::exchange(has_retried_letters_, true)) context_.writer.retry_dead_letters(job_.target);
      return is_drained(drain_) ? finish() : Step::waiting;
    }
    return inspector_.has_suspects() ? Step::waiting : Step::more;
  }

  uint64_t rows_per_second() const override { return config_.max_rows_per_second; }
  std::string summary() const override {
    return report_.counts() + (report_.was_resumed ? " since it was resumed" : "");
  }

 private:
  void begin() {
    report_.was_resumed = job_.rows_done > 0;
    if (!report_.was_resumed) {
      job_.tables = context_.registry.tables_of(job_.target);
      job_.cursor = {};
      job_.sweep = true;
    }
    drifts_before_ = context_.registry.drifts_declared(job_.target);
    has_begun_ = true;
  }

  void sweep() {
    if (job_.cursor.order != kSlicesOrder) {
      // The slices of a family would shift when it gains a member.
      const uint64_t slices = context_.indices.is_family(job_.target) ? 1 : job_.rows_done / kDocumentsPerSlice + 1;
      job_.cursor = {kSlicesOrder, {"0", std::to_string(std::min(slices, kMostSlices))}};
    }
    Search search{.slice = std::stoul(job_.cursor.values.at(0)), .slices = std::stoul(job_.cursor.values.at(1))};
    // The throttle's pause after a full page might outlast the scroll.
    search.page_size = std::min(search.page_size, most_rows());
    if (!sweep_ || is_slice_done_) sweep_.emplace(context_, job_.target, search);
    is_slice_done_ = false;
    const auto page = inspector_.sweep(*sweep_);
    if (!page) return sweep_.reset();
    job_.rows_done += page->examined;
    has_seen_disputed_ |= page->disputed > 0;
    if (!page->is_last) return;
    if (const auto doubt = sweep_->unattributed(); !doubt.empty()) {
      report_.problems.insert(doubt);
      context_.registry.set_undeleted(job_.target, doubt);
    }
    is_slice_done_ = true;
    // Each slice with such ids would cost a scan of the tables, so the index is swept whole.
    if (sweep_->has_met_digests() && search.slice + 2 < search.slices) {
      job_.cursor.values = {"0", "1"};
      return;
    }
    job_.cursor.values.front() = std::to_string(search.slice + 1);
    job_.sweep = search.slice + 1 < search.slices;
  }

  void confirm() {
    auto [wrong, extras] = inspector_.confirm();
    const bool leaves_extras = config_.repair && !delete_all(extras);
    inspector_.dismiss_suspects();
    // A dead letter is a difference that is known already.
    const DeadLetters letters = context_.sink.dead_letters();
    std::erase_if(wrong, [&](const auto& sample) { return letters.contains({job_.target, sample.id, sample.member}); });
    if (wrong.empty()) return;

    for (const Report::Sample& sample : wrong) ++report_.count_of(sample);
    context_.registry.count_audit_differences(job_.target, wrong.size());
    log::warning("audit of {}: {} wrong, such as the {} {}; {}", job_.target,
                 wrong.size() == 1 ? "1 document was" : with_commas(wrong.size()) + " documents were",
                 wrong.front().kind, printable(wrong.front().id),
                 config_.repair && !leaves_extras ? "repaired" : "not repaired");
    if (!config_.repair) context_.registry.declare_drift(job_.target, kAuditFoundDifferences);
    if (leaves_extras) context_.registry.declare_drift(job_.target, kMayNotDelete);
  }

  // Nobody watches an audit, so it deletes only where a reconcile would. Returns false if it leaves any.
  bool delete_all(std::set<DocumentRef> extras) {
    const bool may_delete = !context_.config.source.report_only && !context_.registry.is_unconfirmed(job_.target);
    const size_t left =
        std::erase_if(extras, [&](const DocumentRef& ref) { return !may_delete || !sweep_->is_in_own_index(ref); });
    context_.writer.recheck(job_.target, extras, Deletes::proved);
    return left == 0;
  }

  Step finish() {
    for (const std::string& problem : report_.problems) context_.health.note(job_.target, problem);
    // An audit that was resumed may have passed a document before the drift was declared.
    if (!report_.was_resumed && !has_seen_disputed_ && report_.is_fully_compared() && report_.problems.empty())
      context_.registry.clear_drift(job_.target, drifts_before_);
    if (report_.problems.empty() && problems_of(job_.target, context_.registry.of(job_.target)).empty() &&
        !context_.backlogs.owes(job_.target) && dead_letters_of(context_.sink.dead_letters(), job_.target).empty()) {
      context_.registry.update(job_.target, [](IndexState& state) {
        state.proved_at = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
      });
    }
    on_report_(report_);
    return Step::done;
  }

  const std::function<void(const Report&)> on_report_;
  const AuditConfig config_ = context_.config.audit.value_or(AuditConfig{});
  Inspector inspector_{context_, job_.target, {.repairs = config_.repair}};
  Report& report_ = inspector_.report();
  bool has_begun_ = false;
  bool is_slice_done_ = false;
  bool has_seen_disputed_ = false;  // Documents with no row here, which may be another writer's.
  bool has_retried_letters_ = false;
  uint64_t drifts_before_ = 0;
  std::optional<Sweep> sweep_;
  Drain drain_;
};

}  // namespace

std::unique_ptr<Task> make_audit(const Assignment& assignment, std::function<void(const Report&)> on_report) {
  return std::make_unique<Audit>(assignment, std::move(on_report));
}

}  // namespace tailrace
