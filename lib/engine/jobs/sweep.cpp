#include "lib/engine/jobs/sweep.hpp"
#include "lib/base/progress.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostDigests = 50'000;

}  // namespace

Sweep::Sweep(const ReadContext& context, std::string target, Search search, IdFilter is_meant)
    : context_{context},
      target_{std::move(target)},
      is_meant_{std::move(is_meant)},
      listing_{context.indices.list(target_, std::move(search))} {}

Sweep::Page Sweep::next() {
  size_t passed_over = 0;
  if (unexamined_.empty() && !at_end_) {
    if (!listing_->has_begun()) {
      owners_.look_again();
      unattributed_ = 0;
      at_start_ = true;
      digests_.clear();
    }
    const auto listed = listing_->next(context_.stop);
    at_end_ = listed.empty();
    for (const Listed& document : listed) {
      if (is_meant_ && !is_meant_(document.id)) {
        ++passed_over;
      } else {
        (document.id.starts_with("sha256:") ? digests_ : unexamined_).push_back(document.ref());
      }
    }
    has_met_digests_ |= !digests_.empty();
    if (at_end_ || digests_.size() >= kMostDigests)
      std::ranges::move(std::exchange(digests_, {}), std::back_inserter(unexamined_));
  }
  Page page{.examined = passed_over + unexamined_.size(), .is_first = at_start_, .is_last = at_end_};
  for (const auto& [tables, refs] :
       split_by_tables(context_.reader.layout(), target_, context_.registry.tables_of(target_),
                       {unexamined_.begin(), unexamined_.end()}))
    examine(tables, refs, page);
  unexamined_.clear();
  at_start_ = false;
  return page;
}

void Sweep::examine(const std::vector<TableName>& tables, const std::set<DocumentRef>& refs, Page& page) {
  std::set<DocumentRef> unmatched = refs;
  const auto match = [&](const std::vector<Document>& documents) {
    for (const Document& document : documents) unmatched.erase(document.ref);
  };
  const Findings findings = find_by_id(context_.reader, target_, tables, ids_in(refs), TableReader::Detail::addresses,
                                       Absence::proved, match);
  page.own += static_cast<size_t>(std::ranges::count_if(
      refs, [&](const DocumentRef& ref) { return owners_.of(ref).claim(ref.id) != Ownership::Claim::theirs; }));
  std::erase_if(unmatched, [&](const DocumentRef& ref) {
    if (!findings.spared.contains(ref.id)) return false;
    if (findings.followed.contains(ref.id) && !findings.unreadable.empty()) {
      unreadable_ = findings.unreadable.begin()->first;
      ++unattributed_;
    }
    return true;
  });
  if (unmatched.empty()) return;
  // Read _meta after the documents were listed, so that it names everyone who wrote them.
  owners_.look_again();
  for (const DocumentRef& ref : unmatched) {
    const bool is_alien = findings.alien.contains(ref.id);
    const auto claim = owners_.of(ref).claim(ref.id);
    // In an index that tailrace did not create, an id that no rule can give belongs to another program.
    if (claim == Ownership::Claim::ours && (is_in_own_index(ref) || !is_alien)) {
      page.strays.insert(ref);
      // An edit of a query can make rows vanish too.
      if (!is_alien && !findings.has_derived_table && !findings.present.contains(ref.id)) page.rowless.insert(ref);
    }
    if (claim == Ownership::Claim::disputed && !is_alien) ++page.disputed;
  }
}

std::string Sweep::unattributed() const {
  if (unattributed_ == 0) return {};
  return fmt::format(
      "documents of deleted rows may remain: {} have no row, and their ids cannot be told from those of {}, which "
      "cannot "
      "be read; restore that table, or run `tailrace reindex {}`",
      with_commas(unattributed_), unreadable_.text(), target_);
}

}  // namespace tailrace
