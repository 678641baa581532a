#include "lib/engine/jobs/document_writer.hpp"

#include "lib/engine/jobs/catch_up.hpp"

namespace tailrace {

// `copies` are old documents that were to be deleted, but the window dropped the deletes because the stream wrote their
// ids. The stream's write does not replace a copy under another routing, so the copy is deleted here. If both routings
// lead to one shard, that also deletes the stream's document, so the rows are then written once more.
void DocumentWriter::erase_overtaken(const std::string& target, const std::set<DocumentRef>& copies) try {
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
} catch (...) {
  // Whoever found the copies will not find them again.
  dirty_.push({.rechecks = {{target, copies}}});
  throw;
}

DocumentWriter::FreshRead::FreshRead(DocumentWriter& writer, const std::string& target)
    : window{writer.output_, writer.targets_[target]} {
  writer.await_stream();
}

TableReader::Page DocumentWriter::rewrite(const std::string& target, const TableName& table, const Lookup* lookup,
                                          const std::vector<Tuple>& values, const Cursor& cursor,
                                          size_t most_rows) try {
  sink_.wait_for_room(stop_);
  std::optional<FreshRead> read{std::in_place, *this, target};
  const auto plans = reader_.plans(target, table);
  Condition condition;
  if (lookup != nullptr && !plans.empty()) {
    const LookupQuery query = reader_.prepare(plans, *lookup, values);
    if (query.gives_keys()) {
      read.reset();
      return rewrite_keys(target, plans, query.keys(cursor, std::min(most_rows, kMostTuples)));
    }
    condition = query.condition();
  }
  auto page = reader_.read(plans, condition, cursor, TableReader::Detail::documents, most_rows);
  Actions actions;
  std::set<DocumentRef> left_out;
  for (const Document& document : page.documents) {
    document.put(actions);
    if (condition && !document.wanted && !document.plan->rule().where_sql.empty()) left_out.insert(document.ref);
  }
  if (!output_.submit(actions, read->window)) return {.next = cursor};
  read.reset();
  // Another rule may want these ids.
  if (!left_out.empty()) rewrite_or_delete(target, left_out, deletes_after_change(target));
  return page;
} catch (const RowError& error) {
  if (lookup == nullptr || !lookup->is_watch()) throw;
  // The values of a changed row are fixed, so trying again would fail for ever.
  throw Unreadable{fmt::format("the watch on {} fails: {}", lookup->hops.front().table.text(), error.cause()),
                   "it is reconciled"};
}

// After an edit of the rules, SQL may leave a row out by mistake and not because of the change. The sweep then decides.
DocumentWriter::Deletes DocumentWriter::deletes_after_change(const std::string& target) const {
  return registry_.is_unconfirmed(target) ? Deletes::none : Deletes::named;
}

TableReader::Page DocumentWriter::rewrite_keys(const std::string& target, const TableReader::Plans& plans,
                                               const LookupQuery::Keys& keys) {
  std::set<std::string> ids;
  for (const auto& plan : plans) {
    for (const Tuple& key : keys.keys) ids.insert(id_of_key(*plan, key));
  }
  if (!ids.empty()) rewrite_or_delete(target, copies_of(target, ids), deletes_after_change(target), ids);
  return {.rows = keys.keys.size(), .next = keys.next, .is_last = keys.is_last};
}

// No change tells the routing that a derived row had before, so the index is asked.
std::set<DocumentRef> DocumentWriter::copies_of(const std::string& target, const std::set<std::string>& ids) {
  std::set<DocumentRef> copies;
  if (!is_routed(target, {})) {
    for (const std::string& id : ids) copies.insert({id});
    return copies;
  }
  Drain drain;
  poll_until([&] { return drain.done(sink_); }, stop_);
  using boost::json::object;
  const auto listing =
      indices_.list(target, object{{"ids", object{{"values", boost::json::array(ids.begin(), ids.end())}}}});
  for (std::vector<DocumentRef> page; listing && !(page = listing->next(stop_)).empty();) {
    std::ranges::copy_if(page, std::inserter(copies, copies.end()),
                         [&](const DocumentRef& ref) { return ids.contains(ref.id); });
  }
  return copies;
}

// Whether one id may have copies under several routings.
bool DocumentWriter::is_routed(const std::string& target, const std::set<DocumentRef>& refs) const {
  return std::ranges::any_of(refs, [](const DocumentRef& ref) { return !ref.routing.empty(); }) ||
         std::ranges::any_of(reader_.layout().rules_of(target),
                             [](const Rule* rule) { return !rule->routing.empty() || rule->join; });
}

// Two routings may share a shard, so the delete of an old copy may hit the row's present document. That is written
// again at once, but a crash in between would lose it, unless a replay of the stream brings it back.
//
// So each ref gets the routing of what its shard holds now, and the checkpoint waits behind any later write.
std::set<DocumentRef> DocumentWriter::readdress(const std::string& target, const std::set<DocumentRef>& refs) {
  dirty_.hold_positions();
  Drain drain;
  poll_until([&] { return drain.done(sink_); }, stop_);
  std::vector<DocumentRef> current{refs.begin(), refs.end()};
  const auto stored = indices_.get(target, current, IndexClient::Content::none, stop_);
  for (size_t at = 0; at < current.size(); ++at) {
    if (stored[at].found) current[at].routing = stored[at].routing;
  }
  return {current.begin(), current.end()};
}

DocumentWriter::Left DocumentWriter::recheck(const std::string& target, const std::set<DocumentRef>& refs,
                                             Deletes deletes) {
  if (refs.empty()) return {};
  // What a row event has named is rechecked again after a crash.
  if (deletes == Deletes::named || !is_routed(target, refs)) return rewrite_or_delete(target, refs, deletes);
  return rewrite_or_delete(target, readdress(target, refs), deletes);
}

// It also writes the documents with these `ids`, which the index may lack.
DocumentWriter::Left DocumentWriter::rewrite_or_delete(const std::string& target, const std::set<DocumentRef>& refs,
                                                       Deletes deletes, std::set<std::string> ids) {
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

  const bool may_have_copies = is_routed(target, refs);
  const bool is_guarded = deletes == Deletes::proved && registry_.is_unconfirmed(target);
  Left left;
  for (const DocumentRef& ref : unmatched) {
    if (findings.spared.contains(ref.id) && !(deletes == Deletes::named && findings.followed.contains(ref.id))) {
      sink_.drop_dead_letters(target, ref.id);
      ++left.spared;
    } else if (is_guarded && findings.present.contains(ref.id)) {
      // The rules make no document of this row, so nothing is refused any more.
      if (!read.window.saw(ref.id)) sink_.drop_dead_letters(target, ref.id);
      ++left.spared;
    } else if (deletes != Deletes::none) {
      erase(ref);
      if (may_have_copies) copies.insert(ref);
    } else {
      ++left.undeleted;
    }
  }
  submit();
  std::erase_if(copies, [&](const DocumentRef& ref) { return !read.window.saw(ref.id); });
  erase_overtaken(target, copies);
  return left;
}

// A watched change may have taken rows out of the result, and only a sweep finds their documents.
Job reconcile_instead_of(const Lookup& lookup, const Unreadable& fault) {
  return reconcile_job(lookup.target, lookup.root, lookup.is_watch(), fault.cause());
}

}  // namespace tailrace
