// Backfill and reconcile: bring the documents of some tables in line, then delete what has no row.
#include <fmt/core.h>

#include "lib/base/log.hpp"
#include "lib/base/progress.hpp"
#include "lib/engine/jobs/comparer.hpp"
#include "lib/engine/jobs/sweep.hpp"
#include "lib/engine/jobs/task.hpp"

namespace tailrace {
namespace {

class Reconcile final : public Task {
 public:
  using Task::Task;

  Step step() override {
    // A write that is still on its way would undo what a comparison has found to be right.
    if (compares() && !before_rows_.done(context_.output)) return Step::waiting;
    if (!job_.tables.empty()) {
      advance([&](const TableName& table) { return compares() ? compare(table) : rewrite(table); });
      return Step::more;
    }
    if (job_.sweep) return before_sweep_.done(context_.output) ? sweep() : Step::waiting;
    if (job_.kind == Job::Kind::reconcile) retry_dead_letters();
    return Step::done;
  }

  std::string summary() const override {
    return fmt::format("{} documents written{}", with_commas(written_),
                       deleted_ == 0 ? "" : fmt::format(", {} deleted", with_commas(deleted_)));
  }

 private:
  bool compares() const { return job_.kind == Job::Kind::reconcile && context_.sink != nullptr; }

  TableReader::Page rewrite(const TableName& table) {
    auto page = context_.rewrite(job_.target, table, nullptr, {}, job_.cursor, most_rows());
    written_ += static_cast<uint64_t>(std::ranges::count_if(page.documents, &Document::wanted));
    return page;
  }

  TableReader::Page compare(const TableName& table) {
    const JobContext::Look look{context_, job_.target};
    auto page = context_.reader.read(context_.reader.plans(job_.target, table), {}, job_.cursor,
                                     TableReader::Detail::documents, most_rows());
    Actions actions;
    for (const auto& [document, finding] : comparer_.mismatches(std::exchange(page.documents, {})))
      document.put(actions);
    if (!context_.output.submit(actions, look.window)) return {.next = job_.cursor};
    written_ += actions.size();
    return page;
  }

  Step sweep() {
    const bool is_backfill = job_.kind == Job::Kind::backfill;
    if (context_.sink == nullptr) {
      context_.books.declare_drift(job_.target, job_.reason +
                                                    ", and bulk lines cannot delete the documents that have lost their "
                                                    "rows: point sink.url at the index that they go to");
      job_.sweep = false;
    } else if (!sweep_ && is_backfill && !ownership_of(context_, job_.target).is_made_by_tailrace()) {
      job_.sweep = false;
    } else {
      if (!sweep_) sweep_.emplace(context_, job_.target);
      context_.reader.look_afresh(context_.books.schema_epoch);
      if (!swept_) swept_ = sweep_->next();
      remove(*swept_, is_backfill);
      job_.rows_done += swept_->examined;
      job_.sweep = !swept_->is_last;
      swept_.reset();
    }
    return Step::more;
  }

  void remove(const Sweep::Page& page, bool is_backfill) {
    if (page.disputed > 0 && is_backfill && !std::exchange(warned_, true)) {
      log::warning("{}: another state writes to it too, so documents with no row here are left alone", job_.target);
    }
    if (page.disputed > 0 && !is_backfill) {
      context_.books.declare_drift(
          job_.target, "other states write to it too, so without an id_prefix of its own a rule deletes nothing there");
    }
    const bool may_delete = sweep_->ownership().is_made_by_tailrace() && !context_.source.report_only;
    const size_t left = context_.recheck(job_.target, page.strays, may_delete ? Deletes::unspared : Deletes::none);
    deleted_ += page.strays.size() - left;
    if (left > 0) context_.books.declare_drift(job_.target, kMayNotDelete);
  }

  // Their rows may be gone or mended, and nothing else would clear them.
  void retry_dead_letters() {
    const auto letters = context_.output.dead_letters();
    std::set<DocumentRef> refs;
    for (const auto& [key, letter] : dead_letters_of(letters, job_.target)) refs.insert({key.second, letter.routing});
    context_.recheck(job_.target, refs, Deletes::unspared);
  }

  Drain before_rows_;
  Drain before_sweep_;
  Comparer comparer_{context_, job_.target, Comparer::Doubt::mismatches};
  std::optional<Sweep> sweep_;
  std::optional<Sweep::Page> swept_;
  bool warned_ = false;
  uint64_t written_ = 0;
  uint64_t deleted_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_reconcile(JobContext& context, Job job) {
  return std::make_unique<Reconcile>(context, std::move(job));
}

}  // namespace tailrace
