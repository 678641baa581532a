#include "lib/app/plan/samples.hpp"

#include <boost/json/parse.hpp>

#include "lib/engine/reader/difference.hpp"
#include "protocol/json/write.hpp"

namespace tailrace::plan {
namespace {

constexpr size_t kMostSamples = 3;
constexpr size_t kMostSampledRows = 100;
constexpr size_t kMostSampledTables = 3;

boost::json::value parse_document(const std::string& text) {
  return boost::json::parse(text.empty() ? "{}" : text, {},
                            {.max_depth = 2 * json::kMaxDepth, .allow_invalid_utf8 = true});
}

boost::json::value without_secrets(const StoredDocument& stored, const TableReader::Plans& plans) {
  if (!stored.found) return nullptr;
  boost::json::value document = parse_document(stored.source);
  for (auto& field : document.as_object()) {
    // An edit may drop a field because it is secret, however it does that.
    const auto leaks = [&](const auto& plan) {
      return std::ranges::count(plan->document().field_names(), std::string{field.key()}) == 0 ||
             may_leak(*plan, field.key(), field.value());
    };
    if (plans.empty() || std::ranges::any_of(plans, leaks)) field.value() = "(not shown)";
  }
  return document;
}

std::vector<StoredDocument> stored_copies(const ReadContext& context, const std::string& target,
                                          const std::vector<DocumentRef>& refs) {
  const bool can_be_read = !refs.empty() && context.indices.list(target, {}) != nullptr &&
                           (context.indices.is_family(target) || context.indices.find(target, ""));
  return can_be_read ? context.indices.get(target, refs, IndexClient::Content::whole)
                     : std::vector<StoredDocument>(refs.size());
}

void add_changed(const ReadContext& context, const std::string& target, const TableReader::Plans& plans,
                 std::vector<Sample>& samples) {
  auto documents = context.reader.read(plans, {}, {}, Detail::documents, kMostSampledRows).documents;
  std::erase_if(documents, [](const Document& document) { return !document.wanted; });
  std::vector<DocumentRef> refs;
  std::ranges::transform(documents, std::back_inserter(refs), &Document::ref);
  const auto stored = stored_copies(context, target, refs);
  for (size_t at = 0; at < documents.size() && samples.size() < kMostSamples; ++at) {
    const Document& document = documents[at];
    const bool is_made = document.fault.empty();
    if (is_made && stored[at].found && Comparison{}.compare(document, stored[at].source).differences.empty()) continue;
    Sample& sample =
        samples.emplace_back(Sample{.id = document.ref.id, .member = document.ref.member, .fault = document.fault});
    sample.before = without_secrets(stored[at], {document.plan});
    if (is_made) sample.after = parse_document(document.body);
  }
}

}  // namespace

std::vector<Sample> take_samples(const ReadContext& context, const std::string& target,
                                 const std::vector<TableName>& tables, const std::set<DocumentRef>& strays) {
  std::vector<Sample> samples;
  for (size_t at = 0; at < std::min(tables.size(), kMostSampledTables) && samples.size() < kMostSamples; ++at) {
    try {
      add_changed(context, target, context.reader.plans(target, tables[at]), samples);
    } catch (const Unreadable&) {
    }
  }
  if (strays.empty()) return samples;

  // A stray has no row, so any rule may have made it.
  TableReader::Plans all_plans;
  try {
    for (const TableName& table : context.registry.tables_of(target))
      std::ranges::copy(context.reader.plans(target, table), std::back_inserter(all_plans));
  } catch (const Unreadable&) {
    all_plans.clear();
  }
  std::vector<DocumentRef> refs{strays.begin(), strays.end()};
  refs.resize(std::min(refs.size(), kMostSamples));
  const auto stored = stored_copies(context, target, refs);
  for (size_t at = 0; at < refs.size(); ++at)
    samples.emplace_back(Sample{refs[at].id, refs[at].member}).before = without_secrets(stored[at], all_plans);
  return samples;
}

}  // namespace tailrace::plan
