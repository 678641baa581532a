#include "lib/jobs/comparer.hpp"

#include "lib/sink/stored.hpp"

namespace tailrace {

bool Comparer::can_compare(const RoutePlan& plan) {
  if (!source_is_whole_) {
    const auto index = bench_.sink->find_index(target_, bench_.stop);
    source_is_whole_ = !index || at_path(index->mappings, "/_source").is_null();
    const boost::json::value mappings = index ? index->mappings : nullptr;
    for (const auto& [field, mapping] : object_at(mappings, "/properties")) {
      if (text_at(mapping, "/type") == "dense_vector") vectors_.emplace(field);
    }
  }
  return *source_is_whole_ && plan.rule().pipeline.empty();
}

std::vector<Comparer::Mismatch> Comparer::mismatches(std::vector<Document> documents) {
  std::erase_if(documents, [](const Document& document) { return !document.wanted; });
  std::vector<DocumentRef> refs;
  for (const Document& document : documents) {
    if (document.fault.empty()) refs.push_back(document.ref);
  }
  const auto stored = get_documents(*bench_.sink, target_, refs, bench_.stop);

  std::vector<Mismatch> result;
  auto next = stored.begin();
  for (Document& document : documents) {
    const auto add = [&](const char* kind, Difference difference) {
      Report::Sample sample{document.ref.id, kind, std::move(difference)};
      result.emplace_back(std::move(document), std::move(sample));
    };
    if (!document.fault.empty()) {
      add("missing", {.expected = document.fault});
    } else if (const StoredDocument& found = *next++; !found.found) {
      add("missing", {});
    } else if (found.routing != document.ref.routing) {
      add("different", {"_routing", document.ref.routing, found.routing});
    } else if (!can_compare(*document.plan)) {
      if (doubt_ == Doubt::mismatches) add("different", {});
    } else {
      auto fields = differences(document, found.source);
      std::erase_if(fields, [&](const Difference& one) { return one.found.empty() && vectors_.contains(one.field); });
      if (!fields.empty()) add("different", std::move(fields.front()));
    }
  }
  return result;
}

}  // namespace tailrace
