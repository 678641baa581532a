#include "lib/engine/jobs/sweep.hpp"

namespace tailrace {
namespace {

constexpr size_t kMostDigests = 50'000;

}  // namespace

Ownership ownership_of(JobContext& context, const std::string& target) {
  return {context.sink->find_index(target, context.stop), context.books.roster.of(target).writer};
}

Sweep::Sweep(JobContext& context, std::string target)
    : context_{context},
      target_{std::move(target)},
      scroll_{*context.sink, target_, {{"match_all", boost::json::object{}}}} {}

Sweep::Page Sweep::next() {
  if (unexamined_.empty() && !at_end_) {
    if (!scroll_.is_open()) {
      at_start_ = true;
      digests_.clear();
    }
    auto refs = scroll_.next(context_.stop);
    at_end_ = refs.empty();
    for (DocumentRef& ref : refs) (ref.id.starts_with("sha256:") ? digests_ : unexamined_).push_back(std::move(ref));
    if (at_end_ || digests_.size() >= kMostDigests)
      std::ranges::move(std::exchange(digests_, {}), std::back_inserter(unexamined_));
  }
  Page page{.examined = unexamined_.size(), .is_first = at_start_, .is_last = at_end_};
  examine(unexamined_, page);
  unexamined_.clear();
  at_start_ = false;
  return page;
}

void Sweep::examine(const std::vector<DocumentRef>& refs, Page& page) {
  std::set<DocumentRef> unmatched{refs.begin(), refs.end()};
  std::set<std::string> ids;
  for (const DocumentRef& ref : refs) ids.insert(ref.id);
  const auto findings =
      context_.reader.find(target_, context_.books.roster.tables_of(target_), ids, TableReader::Detail::addresses,
                           [&](const std::vector<Document>& documents) {
                             for (const Document& document : documents) unmatched.erase(document.ref);
                           });
  std::erase_if(unmatched, [&](const DocumentRef& ref) { return findings.spared.contains(ref.id); });
  if (unmatched.empty()) return;
  // Read after the documents were listed, so that it names every writer of theirs.
  ownership_ = ownership_of(context_, target_);
  for (const DocumentRef& ref : unmatched) {
    const bool is_alien = findings.alien.contains(ref.id);
    const auto claim = ownership_.claim(ref.id);
    // In an index that is not ours, an id that no rule can give is another program's.
    if (claim == Ownership::Claim::ours && (ownership_.is_made_by_tailrace() || !is_alien)) page.strays.insert(ref);
    if (claim == Ownership::Claim::disputed && !is_alien) ++page.disputed;
  }
}

}  // namespace tailrace
