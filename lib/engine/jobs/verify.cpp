// A mismatch may only be a change that is still on its way. So the read's window stays open until the index has caught
// up with the read. The mismatch counts only if the document is still wrong then, and nobody has written it meanwhile.
#include <fmt/core.h>

#include "lib/engine/jobs/comparer.hpp"
#include "lib/engine/jobs/delete_guard.hpp"

namespace tailrace {
namespace {

using FreshRead = DocumentWriter::FreshRead;

constexpr size_t kMostSamplesOfKind = 5;

class Verify final : public Task {
 public:
  Verify(JobContext& context, Job job, CatchUp& catch_up, std::function<void(const Report&)> on_report)
      : Task{context, std::move(job)}, catch_up_{catch_up}, on_report_{std::move(on_report)} {
    job_.cursor = {};
    job_.rows_done = 0;
  }

  Step step() override {
    if (!begun_ || read_) {
      if (!is_caught_up_) is_caught_up_ = catch_up_.begin(job_.target, context_.stop);
      if (!is_caught_up_()) return Step::waiting;
      begun_ ? confirm() : begin();
      is_caught_up_ = nullptr;
    } else if (job_.verified) {
      return confirm_earlier_result();
    } else if (!job_.tables.empty()) {
      advance([&](const TableName& table) { return compare(table); });
    } else if (guard_ && guard_->step() == DeleteGuard::Verdict::counting) {
      return Step::more;
    } else if (is_unconfirmed_ && job_.repairs && !is_held()) {
      context_.confirm(job_.target);
      is_unconfirmed_ = false;
    } else if (job_.sweep) {
      sweep();
    } else if (job_.repairs && !has_retried_letters_) {
      context_.writer.retry_dead_letters(job_.target);
      has_retried_letters_ = true;
    } else {
      return drain_.done(context_.sink) ? finish() : Step::waiting;
    }
    return Step::more;
  }

 private:
  void begin() {
    job_.tables = context_.registry.tables_of(job_.target);
    job_.sweep = true;
    drifts_before_ = context_.registry.drifts_declared(job_.target);
    is_unconfirmed_ = context_.registry.is_unconfirmed(job_.target);
    if (is_unconfirmed_ && job_.repairs && !job_.forced) guard_.emplace(context_, job_.target);
    begun_ = true;
  }

  // A generation that has waited for --swap is not compared again.
  Step confirm_earlier_result() {
    for (std::string& problem : problems_of(job_.target, context_.registry.of(job_.target)))
      report_.problems.insert(std::move(problem));
    on_report_(report_);
    return Step::done;
  }

  bool is_held() { return guard_ && guard_->step() == DeleteGuard::Verdict::held; }

  TableReader::Page compare(const TableName& table) {
    auto read = std::make_unique<FreshRead>(context_.writer, job_.target);
    auto page = context_.reader.read(context_.reader.plans(job_.target, table), {}, job_.cursor,
                                     TableReader::Detail::documents, most_rows());
    const auto count = std::ranges::count_if(page.documents, &Document::wanted);
    uint64_t partly_compared = 0;
    Actions doubtful;
    for (const Document& document : page.documents) {
      if (comparer_.can_compare(document)) continue;
      report_.ids_only = true;
      if (job_.repairs) document.put(doubtful);
    }
    auto mismatches = comparer_.mismatches(std::exchange(page.documents, {}), [&](const Document& document) {
      ++partly_compared;
      if (job_.repairs) document.put(doubtful);
    });
    // A repair writes every document that cannot be compared.
    context_.writer.submit(doubtful, *read);
    for (auto& [document, sample] : mismatches) suspects_.push_back(std::move(document));
    if (!hold(std::move(read))) return {.next = job_.cursor};
    report_.checked += static_cast<uint64_t>(count);
    report_.partly_compared += partly_compared;
    if (page.is_last) compared_.insert(table);
    return page;
  }

  void sweep() {
    auto read = std::make_unique<FreshRead>(context_.writer, job_.target);
    if (!sweep_) sweep_.emplace(context_, job_.target);
    const auto page = sweep_->next();
    if (page.is_first && !job_.repairs) report_.extra = 0;
    strays_ = {page.strays.begin(), page.strays.end()};
    if (!hold(std::move(read))) return sweep_.reset();
    job_.rows_done += page.examined;
    job_.sweep = !page.is_last;
  }

  // Keeps the read's window open if it found suspects or strays. Returns false if the window overflowed, in which case
  // the read has to be repeated.
  bool hold(std::unique_ptr<FreshRead> read) {
    IdSet ids;
    for (const Document& document : suspects_) ids.insert(document.ref.id);
    for (const DocumentRef& ref : strays_) ids.insert(ref.id);
    if (ids.empty()) return true;
    read->window.narrow(std::move(ids));
    if (read->window.overflowed()) {
      suspects_.clear();
      strays_.clear();
      return false;
    }
    read_ = std::move(read);
    return true;
  }

  void confirm() {
    auto mismatches = comparer_.mismatches(suspects_);
    const auto stored = context_.indices.get(job_.target, strays_, IndexClient::Content::none);
    std::erase_if(mismatches, [&](const auto& mismatch) { return read_->window.saw(mismatch.first.ref); });
    std::set<DocumentRef> extras;
    for (size_t at = 0; at < strays_.size(); ++at) {
      const bool is_there = stored[at].found && stored[at].routing == strays_[at].routing;
      if (is_there && !read_->window.saw(strays_[at])) extras.insert(strays_[at]);
    }
    look_for_collisions(mismatches);
    if (job_.repairs) {
      if (!extras.empty() && !is_held()) context_.writer.recheck(job_.target, extras, Deletes::proved);
      Actions actions;
      for (const auto& [document, sample] : mismatches) document.put(actions);
      context_.writer.submit(actions, *read_);
    }
    for (const auto& [document, sample] : mismatches)
      count(sample.kind == "missing" ? report_.missing : report_.different, sample);
    for (const DocumentRef& ref : extras) count(report_.extra, {ref.id, "extra", {}, ref.member});
    suspects_.clear();
    strays_.clear();
    read_.reset();
  }

  void count(uint64_t& counter, const Report::Sample& sample) {
    if (++counter <= kMostSamplesOfKind) report_.samples.push_back(sample);
  }

  // Two tables that give one id overwrite each other's documents, which no repair can settle.
  void look_for_collisions(const std::vector<Comparer::Mismatch>& mismatches) {
    const auto tables = context_.registry.tables_of(job_.target);
    std::set<std::string> ids;
    for (const auto& [document, sample] : mismatches) {
      if (sample.kind == "different" && ids.size() < kMostSamplesOfKind) ids.insert(sample.id);
    }
    if (tables.size() < 2 || ids.empty() || !report_.problems.empty()) return;
    std::map<DocumentRef, TableName> makers;
    find_by_id(context_.reader, job_.target, tables, ids, TableReader::Detail::addresses, Absence::believed,
               [&](const std::vector<Document>& documents) {
                 for (const Document& document : documents) {
                   const TableName& table = document.plan->table().name;
                   const TableName& first =
                       makers.try_emplace({document.ref.id, "", document.ref.member}, table).first->second;
                   if (first == table || !report_.problems.empty()) continue;
                   report_.problems.insert(fmt::format(
                       "the ids of {} and {} collide, as in {}; give their rules an id_prefix, such as \"{{table}}-\"",
                       first.text(), table.text(), document.ref.id));
                 }
               });
  }

  Step finish() {
    for (const auto& [name, table] : context_.registry.of(job_.target).tables) {
      if (!compared_.contains(name)) {
        if (!table.problem.empty()) report_.problems.insert(table.problem);
      } else if (job_.repairs || report_.is_clean()) {
        context_.registry.set_problem(job_.target, name, "");
      }
    }
    if (const auto doubt = sweep_->unattributed(); !doubt.empty()) report_.problems.insert(doubt);
    if (!is_held() && (job_.repairs || (report_.is_clean() && !report_.ids_only && report_.partly_compared == 0))) {
      if (is_unconfirmed_) context_.confirm(job_.target);
      context_.registry.set_undeleted(job_.target, sweep_->unattributed());
      context_.registry.clear_drift(job_.target, drifts_before_);
    }
    on_report_(report_);
    return Step::done;
  }

  CatchUp& catch_up_;
  const std::function<void(const Report&)> on_report_;
  Comparer comparer_{context_, job_.target, Comparer::Purpose::reporting};
  bool begun_ = false;
  uint64_t drifts_before_ = 0;
  bool is_unconfirmed_ = false;
  bool has_retried_letters_ = false;
  std::optional<DeleteGuard> guard_;
  std::function<bool()> is_caught_up_;
  std::unique_ptr<FreshRead> read_;  // Open while there are suspects or strays.
  std::vector<Document> suspects_;
  std::vector<DocumentRef> strays_;
  std::set<TableName> compared_;
  std::optional<Sweep> sweep_;
  Drain drain_;
  Report report_;
};

}  // namespace

std::unique_ptr<Task> make_verify(JobContext& context, Job job, CatchUp& catch_up,
                                  std::function<void(const Report&)> on_report) {
  return std::make_unique<Verify>(context, std::move(job), catch_up, std::move(on_report));
}

}  // namespace tailrace
