// Runs a backfill or a reconcile. It writes the documents of some tables, then deletes the documents that have no row.
#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/jobs/comparer.hpp"
#include "lib/engine/jobs/delete_guard.hpp"
#include "lib/engine/jobs/task.hpp"

namespace tailrace {
namespace {

class Reconcile final : public Task {
 public:
  using Task::Task;
  Reconcile(const Reconcile&) = delete;
  ~Reconcile() override { end_scan(); }

  Step step() override {
    // Wait for earlier writes, because one could still overwrite a document that the comparison found to be right.
    if (!is_backfill() && !is_drained(before_rows_)) return Step::waiting;
    if (!job_.tables.empty()) {
      advance([&](const TableName& table) {
        return scan(table, [this, table](JobContext& context) { return work_of(context, table); });
      });
      return Step::more;
    }
    if (job_.sweep) {
      if (!is_drained(before_sweep_)) return Step::waiting;
      sweep();
      return Step::more;
    }
    if (!is_backfill()) context_.writer.retry_dead_letters(job_.target);
    return Step::done;
  }

  std::string summary() const override {
    return fmt::format("{} documents written{}", with_commas(written_),
                       deleted_ == 0 ? "" : fmt::format(", {} deleted", with_commas(deleted_)));
  }

 private:
  // In an index that is confirmed, a sweep goes straight to `deleting`.
  enum class Phase {
    undecided,
    deleting_rowless,  // Deletes of rows that the source has removed are never held.
    counting,
    deleting,
  };

  bool is_backfill() const { return job_.kind == Job::Kind::backfill; }

  TableScan::PageWork work_of(JobContext& context, const TableName& table) {
    const auto comparer = std::make_shared<Comparer>(context, job_.target, Comparer::Purpose::rewriting);
    return [this, &context, comparer, table](const KeyRange& range) { return write(context, *comparer, table, range); };
  }

  TableReader::Page write(JobContext& context, Comparer& comparer, const TableName& table, const KeyRange& range) {
    context.sink.wait_for_room(context.stop);
    const DocumentWriter::FreshRead read{context.writer, job_.target};
    auto page = context.reader.read(context.reader.plans(job_.target, table), range, most_rows());
    Actions actions;
    if (is_backfill()) {
      for (const Document& document : page.documents) document.put(actions);
    } else {
      for (const auto& [document, finding] : comparer.mismatches(std::exchange(page.documents, {})))
        document.put(actions);
    }
    if (!context.writer.submit(actions, read)) return {.next = range.after};
    written_ += actions.size();
    return page;
  }

  void sweep() {
    switch (phase_) {
      case Phase::undecided: return decide_how_to_sweep();
      case Phase::deleting_rowless:
        if (delete_page()) enter(Phase::counting);
        return;
      case Phase::counting: return count();
      case Phase::deleting:
        if (!delete_page()) return;
        context_.registry.set_undeleted(job_.target, sweep_->unattributed());
        job_.sweep = false;
    }
  }

  void enter(Phase phase) {
    phase_ = phase;
    sweep_.emplace(context_, job_.target);
    before_sweep_ = {};
  }

  void decide_how_to_sweep() {
    const bool is_unconfirmed = context_.registry.is_unconfirmed(job_.target);
    sweep_.emplace(context_, job_.target);
    if (sweep_->is_possible() &&
        (!is_backfill() || context_.indices.is_family(job_.target) || sweep_->is_in_own_index({})))
      return enter(!is_unconfirmed ? Phase::deleting : job_.from_source ? Phase::deleting_rowless : Phase::counting);

    if (!sweep_->is_possible()) {
      context_.registry.declare_drift(job_.target, job_.reason +
                                                       ", and bulk lines cannot delete the documents that have lost "
                                                       "their rows: point sink.url at the index that they go to");
      context_.index_manager.confirm(job_.target, context_.stop);
    }
    job_.sweep = false;
  }

  void count() {
    if (!guard_) guard_.emplace(context_, job_.target);
    const auto verdict = guard_->step();
    if (verdict == DeleteGuard::Verdict::held) job_.sweep = false;
    if (verdict != DeleteGuard::Verdict::allowed) return;
    context_.index_manager.confirm(job_.target, context_.stop);
    enter(Phase::deleting);
  }

  // Returns true after the last page.
  bool delete_page() {
    context_.writer.await_stream();
    if (!page_) page_ = sweep_->next();
    if (page_->disputed > 0) report_other_writers();
    const auto& strays = phase_ == Phase::deleting ? page_->strays : page_->rowless;
    std::map<Deletes, std::set<DocumentRef>> by_deletes;
    for (const DocumentRef& stray : strays) {
      const bool may_delete = sweep_->is_in_own_index(stray) && !context_.config.source.report_only;
      by_deletes[may_delete ? Deletes::proved : Deletes::none].insert(stray);
    }
    size_t left = 0;
    for (const auto& [deletes, refs] : by_deletes)
      left += context_.writer.recheck(job_.target, refs, deletes).undeleted;
    if (left > 0) context_.registry.declare_drift(job_.target, kMayNotDelete);

    deleted_ += strays.size() - left;
    job_.rows_done += page_->examined;
    return std::exchange(page_, {})->is_last;
  }

  void report_other_writers() {
    if (!is_backfill()) {
      context_.registry.declare_drift(
          job_.target, "other states write to it too, so without an id_prefix of its own a rule deletes nothing there");
    } else if (!std::exchange(warned_, true)) {
      log::warning("{}: another state writes to it too, so documents with no row here are left alone", job_.target);
    }
  }

  Drain before_rows_;
  Drain before_sweep_;
  Phase phase_ = Phase::undecided;

  std::optional<DeleteGuard> guard_;
  std::optional<Sweep> sweep_;
  std::optional<Sweep::Page> page_;  // Kept until its strays are handled, so that a failed step can be repeated.
  bool warned_ = false;
  std::atomic<uint64_t> written_ = 0;
  uint64_t deleted_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_reconcile(const Assignment& assignment) { return std::make_unique<Reconcile>(assignment); }

}  // namespace tailrace
