#include "lib/engine/reader/find_by_id.hpp"

#include <algorithm>

namespace tailrace {
namespace {

using Ids = std::set<std::string>;
using PlanPointer = std::shared_ptr<const RoutePlan>;

const std::string kDigestPrefix = "sha256:";
// A *witness* is a row that a scan has just returned. This many are added to a lookup, to show that the lookup works.
constexpr size_t kMostWitnesses = 8;
// A witness may be deleted between the scan and the lookup, but not each time.
constexpr int kMostProofs = 3;

// Visits the ids that have this prefix, and the ids that are digests, which may hide any prefix.
void each_with_prefix(const Ids& ids, const std::string& prefix, auto&& visit) {
  for (auto id = ids.lower_bound(prefix); id != ids.end() && id->starts_with(prefix); ++id) visit(*id);
  if (kDigestPrefix.starts_with(prefix)) return;
  for (auto id = ids.lower_bound(kDigestPrefix); id != ids.end() && id->starts_with(kDigestPrefix); ++id) visit(*id);
}

class IdSearch {
 public:
  IdSearch(TableReader& reader, const Ids& ids, Detail detail, const DocumentHandler& take)
      : reader_{reader}, ids_{ids}, detail_{detail}, take_{take} {}

  Findings run(const std::string& target, const std::vector<TableName>& tables, Absence absence) {
    TableReader::Plans plans;
    for (const TableName& table : tables) {
      try {
        std::ranges::copy(reader_.plans(target, table), std::back_inserter(plans));
      } catch (const Unreadable& fault) {
        note_unreadable(target, table, fault);
      }
    }
    for (const PlanPointer& plan : plans) {
      findings_.has_derived_table |= plan->table().derivation != nullptr;
      search(plan);
    }
    for (const PlanPointer& plan : plans) {
      if (absence == Absence::proved && !scanned_.contains(plan.get())) prove_absence(plan);
    }

    for (const auto& [id, prefix_size] : longest_unreadable_prefix_) {
      // An id belongs to the table with the longest prefix that fits it.
      if (!findings_.present.contains(id) && longest_readable_prefix_[id] <= prefix_size) findings_.spared.insert(id);
    }
    std::ranges::set_difference(kept_without_row_, findings_.present,
                                std::inserter(findings_.spared, findings_.spared.end()));
    return std::move(findings_);
  }

 private:
  void note_unreadable(const std::string& target, const TableName& table, const Unreadable& fault) {
    for (const Route& route : reader_.layout().routes_from(table, target)) {
      const std::string prefix = expand_id_prefix(route.rule->id_prefix, table);
      each_with_prefix(ids_, prefix, [&](const std::string& id) {
        size_t& longest = longest_unreadable_prefix_[id];
        longest = id.starts_with(kDigestPrefix) ? SIZE_MAX : std::max(longest, prefix.size());
        findings_.unreadable.try_emplace(table, fault.what());
      });
    }
  }

  void search(const PlanPointer& plan) {
    const DocumentPlan& document = plan->document();
    std::vector<Tuple> keys;
    bool has_digest = false;
    each_with_prefix(ids_, document.id_prefix(), [&](const std::string& id) {
      IdKey key = document.key_of(id);
      if (key.kind == IdKey::Kind::foreign) return;
      findings_.alien.erase(id);
      (plan->rule().ignore_deletes ? kept_without_row_ : findings_.followed).insert(id);
      if (const auto shared = longest_unreadable_prefix_.find(id); shared != longest_unreadable_prefix_.end())
        longest_readable_prefix_[id] = std::max(longest_readable_prefix_[id], document.id_prefix().size());
      has_digest |= key.kind == IdKey::Kind::opaque;
      if (key.kind == IdKey::Kind::values) keys.push_back(std::move(key.values));
    });
    // A digest cannot be turned back into a key, so all rows have to be read.
    if (has_digest) {
      for (TableReader::Page page; !page.is_last;) {
        page = reader_.read({plan}, {}, page.next, detail_);
        accept(page.documents, nullptr);
      }
      scanned_.insert(plan.get());
      return;
    }
    for (size_t from = 0; from < keys.size(); from += kMostTuples)
      look_up(plan, std::span{keys}.subspan(from, std::min(kMostTuples, keys.size() - from)), nullptr);
  }

  // A broken lookup gives the same result as an empty table. So the ids that gave no row are looked up once more,
  // together with witnesses, whose ids go through the same code and must be found.
  void prove_absence(const PlanPointer& plan) {
    bool is_any_absent = false;
    std::vector<Tuple> keys;
    each_with_prefix(ids_, plan->document().id_prefix(), [&](const std::string& id) {
      if (findings_.present.contains(id)) return;
      is_any_absent = true;
      if (IdKey key = plan->document().key_of(id); key.kind == IdKey::Kind::values)
        keys.push_back(std::move(key.values));
    });
    for (size_t from = 0; is_any_absent && (from == 0 || from < keys.size()); from += kMostTuples)
      look_up_with_witnesses(plan, std::span{keys}.subspan(from, std::min(kMostTuples, keys.size() - from)));
  }

  void look_up_with_witnesses(const PlanPointer& plan, std::span<const Tuple> candidates) {
    Ids always_missed;
    for (int proof = 0; proof < kMostProofs; ++proof) {
      // The server may treat a single key unlike a list, so a single key gets a single witness in its place.
      std::vector<Tuple> keys{candidates.begin(), candidates.size() > 1 ? candidates.end() : candidates.begin()};
      Ids missed = add_witnesses(plan, std::clamp<size_t>(candidates.size(), 1, kMostWitnesses), keys);
      const size_t witnesses = missed.size();
      if (witnesses == 0) return;
      look_up(plan, keys, &missed);

      const bool has_found_some = missed.size() < witnesses;
      if (proof > 0) std::erase_if(missed, [&](const std::string& id) { return !always_missed.contains(id); });
      if (missed.empty() && has_found_some) return;
      always_missed = std::move(missed);
    }
    if (always_missed.empty()) throw Outage{"rows are deleted faster than they can be read"};
    throw SetupError{fmt::format("{} has a row with the id {}, but a lookup by that id does not find it, so nothing is "
                                 "deleted",
                                 plan->table().name.text(), *always_missed.begin()),
                     "give the rule an `id` of other columns, and report this with the table's definition"};
  }

  // Adds the keys of the table's first rows, and returns their ids.
  Ids add_witnesses(const PlanPointer& plan, size_t count, std::vector<Tuple>& keys) {
    Ids witnesses;
    for (Document& document : reader_.sample(plan, count)) {
      IdKey key = plan->document().key_of(document.ref.id);
      if (key.kind == IdKey::Kind::values) keys.push_back(std::move(key.values));
      if (key.kind != IdKey::Kind::opaque) witnesses.insert(std::move(document.ref.id));
    }
    return witnesses;
  }

  void look_up(const PlanPointer& plan, std::span<const Tuple> keys, Ids* witnesses) {
    reader_.read_ids(plan, keys, detail_, [&](std::vector<Document>& documents) { accept(documents, witnesses); });
  }

  // Removes the id of each document from `witnesses`.
  void accept(std::vector<Document>& documents, Ids* witnesses) {
    std::erase_if(documents, [&](const Document& document) {
      const std::string& id = document.ref.id;
      if (witnesses != nullptr) witnesses->erase(id);
      return !ids_.contains(id) || (witnesses != nullptr && findings_.present.contains(id));
    });
    for (const Document& document : documents) findings_.present.insert(document.ref.id);
    std::erase_if(documents, [](const Document& document) { return !document.wanted; });
    take_(documents);
  }

  TableReader& reader_;
  const Ids& ids_;
  const Detail detail_;
  const DocumentHandler& take_;
  Findings findings_{.alien = ids_};
  Ids kept_without_row_;
  std::set<const RoutePlan*> scanned_;
  std::map<std::string, size_t> longest_unreadable_prefix_;  // Both maps hold lengths, by id.
  std::map<std::string, size_t> longest_readable_prefix_;
};

}  // namespace

Findings find_by_id(TableReader& reader, const std::string& target, const std::vector<TableName>& tables,
                    const std::set<std::string>& ids, TableReader::Detail detail, Absence absence,
                    const DocumentHandler& take) {
  return IdSearch{reader, ids, detail, take}.run(target, tables, absence);
}

std::map<std::vector<TableName>, std::set<DocumentRef>> split_by_tables(const Layout& layout, const std::string& target,
                                                                        const std::vector<TableName>& tables,
                                                                        const std::set<DocumentRef>& refs) {
  if (refs.empty()) return {};
  if (!is_family(layout.rules_of(target))) return {{tables, refs}};
  std::map<std::string, std::set<DocumentRef>> by_member;
  for (const DocumentRef& ref : refs) by_member[ref.member].insert(ref);
  std::vector<std::pair<TableName, std::string>> places;
  for (const TableName& table : tables) {
    for (const Route& route : layout.routes_from(table, target)) {
      if (const auto& family = route.rule->family) places.emplace_back(table, family->pattern.anywhere(table));
    }
  }
  std::map<std::vector<TableName>, std::set<DocumentRef>> groups;
  for (auto& [member, some] : by_member) {
    std::vector<TableName> makers;
    for (const auto& [table, place] : places) {
      if (covers(place, member) && (makers.empty() || makers.back() != table)) makers.push_back(table);
    }
    // A member that earlier placeholders named may hold the documents of any table.
    groups[makers.empty() ? tables : makers].merge(some);
  }
  return groups;
}

std::set<std::string> ids_in(const std::set<DocumentRef>& refs) {
  std::set<std::string> ids;
  for (const DocumentRef& ref : refs) ids.insert(ids.end(), ref.id);
  return ids;
}

}  // namespace tailrace
