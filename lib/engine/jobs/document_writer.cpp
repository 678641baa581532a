#include "lib/engine/jobs/document_writer.hpp"

namespace tailrace {

// `copies` are old documents that were to be deleted, but the window dropped the deletes because the stream wrote their
// ids. The stream's write does not replace a copy under another routing, so the copy is deleted here. If both routings
// lead to one shard, that also deletes the stream's document, so the rows are then written once more.
void DocumentWriter::erase_overtaken(const std::string& target, const std::set<DocumentRef>& copies) {
  if (copies.empty()) return;
  Actions actions;
  std::set<std::string> ids;
  for (const DocumentRef& copy : copies) {
    actions.erase({&targets_[target], copy.id, copy.routing});
    ids.insert(copy.id);
  }
  output_.submit(actions);

  FreshRead read{*this, target};
  read.window.narrow({ids.begin(), ids.end()});
  find_by_id(reader_, target, registry_.tables_of(target), ids, TableReader::Detail::documents, Absence::believed,
             [&](const std::vector<Document>& documents) {
               actions.clear();
               for (const Document& document : documents) document.put(actions);
               sink_.wait_for_room(stop_);
               if (!output_.submit(actions, read.window)) throw Outage{"the stream overtook a read"};
             });
}

DocumentWriter::FreshRead::FreshRead(DocumentWriter& writer, const std::string& target)
    : window{writer.output_, writer.targets_[target]} {
  writer.await_stream();
}

TableReader::Page DocumentWriter::rewrite(const std::string& target, const TableName& table, const Lookup* lookup,
                                          const std::vector<Tuple>& values, const Cursor& cursor, size_t most_rows) {
  sink_.wait_for_room(stop_);
  const FreshRead read{*this, target};
  const auto plans = reader_.plans(target, table);
  const auto condition =
      lookup != nullptr && !plans.empty() ? reader_.condition_of(*lookup, plans.front()->table(), values) : nullptr;
  auto page = reader_.read(plans, condition, cursor, TableReader::Detail::documents, most_rows);
  Actions actions;
  for (const Document& document : page.documents) document.put(actions);
  if (!output_.submit(actions, read.window)) return {.next = cursor};
  return page;
}

DocumentWriter::Left DocumentWriter::recheck(const std::string& target, const std::set<DocumentRef>& refs,
                                             Deletes deletes) {
  if (refs.empty()) return {};
  std::set<std::string> ids;
  for (const DocumentRef& ref : refs) ids.insert(ref.id);
  FreshRead read{*this, target};
  read.window.narrow({ids.begin(), ids.end()});

  std::set<DocumentRef> unmatched = refs;
  std::set<DocumentRef> copies;  // Documents to delete whose id may also exist under another routing.
  Actions actions;
  const auto submit = [&] {
    sink_.wait_for_room(stop_);
    if (!output_.submit(actions, read.window)) throw Outage{"the stream overtook a read"};
    actions.clear();
  };
  const auto erase = [&](const DocumentRef& ref) { actions.erase({&targets_[target], ref.id, ref.routing}); };
  const auto take = [&](const std::vector<Document>& documents) {
    for (const Document& document : documents) {
      // Delete a copy under another routing first: if both routings lead to one shard, the two are one document.
      auto ref = unmatched.lower_bound({document.ref.id, ""});
      for (; ref != unmatched.end() && ref->id == document.ref.id; ref = unmatched.erase(ref)) {
        if (*ref != document.ref) erase(*copies.insert(*ref).first);
      }
      document.put(actions);
    }
    submit();
  };
  const auto findings = find_by_id(reader_, target, registry_.tables_of(target), ids, TableReader::Detail::documents,
                                   deletes == Deletes::proved ? Absence::proved : Absence::believed, take);
  // With the problem recorded, a reconcile makes up for these documents once the table can be read.
  for (const auto& [table, why] : findings.unreadable) registry_.set_problem(target, table, why);

  const bool is_guarded = deletes == Deletes::proved && registry_.is_unconfirmed(target);
  Left left;
  for (const DocumentRef& ref : unmatched) {
    if (findings.spared.contains(ref.id) && !(deletes == Deletes::named && findings.followed.contains(ref.id))) {
      sink_.drop_dead_letters(target, ref.id);
      ++left.spared;
    } else if (is_guarded && findings.present.contains(ref.id)) {
      ++left.spared;
    } else if (deletes != Deletes::none) {
      erase(ref);
      if (!ref.routing.empty()) copies.insert(ref);
    } else {
      ++left.undeleted;
    }
  }
  submit();
  std::erase_if(copies, [&](const DocumentRef& ref) { return !read.window.saw(ref.id); });
  erase_overtaken(target, copies);
  return left;
}

}  // namespace tailrace
