#include "lib/engine/reader/document.hpp"

#include "lib/engine/reader/embeds.hpp"
#include "lib/engine/reader/evaluation.hpp"
#include "lib/engine/reader/row_page.hpp"

namespace tailrace {
namespace {

// With no body yet.
Document address_row(const std::shared_ptr<const RoutePlan>& plan, Row row, Buffer& scratch) {
  const Address address = plan->address_of(row, scratch);
  Document document{plan, address.ref()};
  const auto& family = plan->rule().family;
  try {
    document.wanted = !(family && family->ignores(address.member)) && plan->document().matches(row);
    if (document.wanted) plan->require_member(row, address);
  } catch (const BadValue& fault) {
    document.fault = fault.what();
  }
  return document;
}

}  // namespace

void Document::put(Actions& actions) const {
  if (!wanted) return;
  if (!fault.empty()) return actions.reject(address(), fault);
  plan->put(address(), actions, [&](Buffer& out) { out.append(body); });
}

std::optional<std::vector<Document>> make_documents(Database& database, RowErrors& errors,
                                                    const std::shared_ptr<const RoutePlan>& plan, StoredRows& rows,
                                                    size_t count, Detail detail) {
  Buffer scratch;
  std::vector<Document> documents;
  documents.reserve(count);
  Places pending;           // The rows that are wanted and have no fault so far.
  std::vector<Tuple> keys;  // Of those rows, if the server has more to say about them.
  for (size_t at = 0; at < count; ++at) {
    const Row row = rows[at];
    const Document& document = documents.emplace_back(address_row(plan, row, scratch));
    if (!document.wanted || !document.fault.empty()) continue;
    pending.push_back(at);
    if (!plan->is_self_contained()) keys.push_back(tuple_of(row, plan->key()).value_or(Tuple{}));
  }

  std::optional<Evaluation> evaluation;
  if (const Table* expressions = plan->expressions()) {
    const Evaluation::Query query{plan->table(), plan->key(), *expressions, detail == Detail::documents};
    if (evaluation.emplace(database, errors, query, keys, kLargestPageBytes).is_over_budget()) return std::nullopt;
    for (size_t number = 0; number < pending.size(); ++number) {
      documents[pending[number]].wanted = evaluation->passes(keys[number]);
      documents[pending[number]].fault = evaluation->fault(keys[number]);
    }
  }
  if (detail == Detail::addresses) return documents;

  const auto embedded = read_embeds(database, errors, *plan, keys, kLargestPageBytes);
  if (!embedded) return std::nullopt;
  const Embedded nothing;
  for (size_t number = 0; number < pending.size(); ++number) {
    Document& document = documents[pending[number]];
    const Embedded& embeds = embedded->empty() ? nothing : (*embedded)[number];
    if (document.fault.empty()) document.fault = embeds.fault;
    if (!document.wanted || !document.fault.empty()) continue;
    const Row row = rows[pending[number]];
    try {
      scratch.clear();
      plan->document().write_document(evaluation ? evaluation->widen(keys[number], row) : row, embeds.members, scratch);
      document.body = scratch.view();
    } catch (const BadValue& fault) {
      document.fault = fault.what();
    }
  }
  return documents;
}

Document failed_document(const std::shared_ptr<const RoutePlan>& plan, const Tuple& key, std::string fault) {
  return {.plan = plan,
          .ref = {id_of_key(*plan, key), "", plan->rule().family ? plan->anywhere() : ""},
          .fault = std::move(fault)};
}

std::string id_of_key(const RoutePlan& plan, const Tuple& key) {
  std::vector<Cell> row(plan.table().columns.size(), Cell::null());
  for (size_t part = 0; part < key.size(); ++part) row[plan.key().at(part)] = Cell::of(key[part]);
  Buffer scratch;
  return std::string{plan.address_of(row, scratch).id};
}

}  // namespace tailrace
