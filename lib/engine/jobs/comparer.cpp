#include "lib/engine/jobs/comparer.hpp"

namespace tailrace {
namespace {

constexpr size_t kReplyBytes = 4 << 20;
constexpr size_t kMostDocumentsAtOnce = 5000;

}  // namespace

const Comparison& Comparer::comparison(const Document& document) {
  const std::string& member = document.ref.member;
  if (const auto found = comparisons_.find(member); found != comparisons_.end()) return found->second;
  const auto index = context_.indices.find(target_, member).value_or(IndexInfo{});
  return comparisons_.try_emplace(member, index.mappings, index.settings).first->second;
}

// Returns nothing if the two match.
std::optional<Report::Sample> Comparer::judge(const Document& document, const StoredDocument& stored,
                                              const OnDoubt& on_doubt) {
  const auto sample = [&](const char* kind, Difference difference = {}) {
    return std::optional{Report::Sample{document.ref.id, kind, std::move(difference), document.ref.member}};
  };
  if (!document.fault.empty() || !stored.found) return sample("missing", {.expected = document.fault});
  if (stored.routing != document.ref.routing)
    return sample("different", {"_routing", document.ref.routing, stored.routing});
  if (!can_compare(document)) return purpose_ == Purpose::rewriting ? sample("different") : std::nullopt;
  if (purpose_ == Purpose::rewriting && comparison(document).is_verbatim(*document.plan))
    return document.body == stored.source ? std::nullopt : sample("different");
  const auto [fields, is_partial] = comparison(document).compare(document, stored.source);
  if (!fields.empty()) return sample("different", fields.front());
  if (is_partial && purpose_ == Purpose::rewriting) return sample("different");
  if (is_partial && on_doubt) on_doubt(document);
  return std::nullopt;
}

std::vector<Comparer::Mismatch> Comparer::mismatches(std::vector<Document> documents, const OnDoubt& on_doubt) {
  std::erase_if(documents, [](const Document& document) { return !document.wanted; });
  std::vector<Mismatch> result;
  for (auto next = documents.begin(); next != documents.end();) {
    std::vector<DocumentRef> refs(std::min<size_t>(documents_at_once_, documents.end() - next));
    std::transform(next, next + std::ssize(refs), refs.begin(), [](const Document& one) { return one.ref; });
    size_t found = 0;
    size_t bytes = 1;
    for (const StoredDocument& stored : context_.indices.get(target_, refs, IndexClient::Content::whole)) {
      found += stored.found ? 1 : 0;
      bytes += stored.source.size();
      Document& document = *next++;
      if (auto sample = judge(document, stored, on_doubt)) result.emplace_back(std::move(document), std::move(*sample));
    }
    const size_t most = std::min(documents_at_once_ * 4, kMostDocumentsAtOnce);
    documents_at_once_ = found == 0 ? most : std::clamp<size_t>(found * kReplyBytes / bytes, 1, most);
  }
  return result;
}

}  // namespace tailrace
