#include "test/harness/documents.hpp"

#include <fmt/core.h>

#include <map>

namespace tailrace::test {

Documents operator+(Documents first, const Documents& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Verdict same_documents(const Documents& want, const Documents& got) {
  constexpr size_t kShown = 5;
  size_t faults = 0;
  std::string shown;
  const auto note = [&](const std::string& id, const std::string& fault) {
    if (faults++ < kShown) shown += fmt::format("\n  id '{:.80}': {}", id, fault);
  };

  std::map<std::string, const Json*> unmatched;
  for (const auto& document : got) {
    if (!unmatched.emplace(document.id, &document.source).second) note(document.id, "held twice");
  }
  for (const auto& document : want) {
    const auto found = unmatched.extract(document.id);
    const auto fault = found.empty() ? "missing" : difference(document.source, *found.mapped());
    if (!fault.empty()) note(document.id, fault);
  }
  for (const auto& [id, source] : unmatched) note(id, fmt::format("extra, {:.200}", source->dump()));
  return {faults == 0, fmt::format("{} faults among {} wanted documents{}", faults, want.size(), shown)};
}

Documents with_id_prefix(Documents documents, const std::string& prefix) {
  for (auto& document : documents) document.id.insert(0, prefix);
  return documents;
}

Documents without(Documents documents, const std::vector<std::string>& fields) {
  for (auto& document : documents) {
    for (const auto& field : fields) document.source.set(field, {});
  }
  return documents;
}

Documents embed(Documents outer, const Documents& inner, const Relation& relation) {
  std::map<std::string, std::vector<Json>> related;
  for (const auto& document : inner) {
    if (const auto& key = document.source[relation.inner]; key.present())
      related[key.dump()].push_back(document.source);
  }
  for (auto& document : outer) {
    const auto& rows = related[document.source[relation.outer].dump()];
    if (relation.many) {
      document.source.set(relation.field, {.kind = Json::Kind::array, .items = rows});
    } else if (!rows.empty()) {
      document.source.set(relation.field, rows.front());
    }
  }
  return outer;
}

Documents skip_links(Documents documents, const std::string& field, const std::string& target) {
  for (auto& document : documents) {
    Json targets{Json::Kind::array};
    for (const auto& link : document.source[field].items) {
      if (link[target].present()) targets.items.push_back(link[target]);
    }
    document.source.set(field, std::move(targets));
  }
  return documents;
}

}  // namespace tailrace::test
