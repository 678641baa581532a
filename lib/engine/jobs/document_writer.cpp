#include "lib/engine/jobs/document_writer.hpp"

namespace tailrace {

// `copies` are old documents that were to be deleted, but the window dropped the deletes because someone else wrote
// their ids. That write does not replace a copy under another routing, so the copy is deleted here. If both routings
// lead to one shard, that also deletes the new document, so the rows are then written once more.
void DocumentWriter::erase_overtaken(const std::string& target, const std::vector<TableName>& tables,
                                     const std::set<DocumentRef>& copies) try {
  if (copies.empty()) return;
  Actions actions;
  for (const DocumentRef& copy : copies) actions.erase({&targets_[target], copy.id, copy.routing, copy.member});
  output_.submit(actions, Purpose::change, stop_);
  const auto ids = ids_in(copies);

  FreshRead read{*this, target};
  read.window.narrow({ids.begin(), ids.end()});
  find_by_id(reader_, target, tables, ids, TableReader::Detail::documents, Absence::believed,
             [&](const std::vector<Document>& documents) {
               actions.clear();
               for (const Document& document : documents) document.put(actions);
               sink_.wait_for_room(stop_);
               if (!output_.submit(actions, read.window, stop_))
                 throw Outage{"too many documents changed during one read"};
             });
} catch (...) {
  // Whoever found the copies will not find them again.
  dirty_.push({.rechecks = {{target, copies}}});
  throw;
}

DocumentWriter::FreshRead::FreshRead(DocumentWriter& writer, const std::string& target)
    : window{writer.output_, writer.when_uncrowded(target), writer.purpose_} {
  writer.await_stream();
}

// Quick jobs would otherwise overflow the window of a slow read, again and again.
const Target& DocumentWriter::when_uncrowded(const std::string& name) {
  const Target& target = targets_[name];
  if (!is_urgent(purpose_)) poll_until([&] { return !output_.is_crowded(target); }, stop_);
  return target;
}

TableReader::Page DocumentWriter::rewrite(const Lookup& lookup, const std::vector<Tuple>& values, const Cursor& cursor,
                                          size_t most_rows) try {
  const std::string& target = lookup.target;
  sink_.wait_for_room(stop_);
  std::optional<FreshRead> read{std::in_place, *this, target};
  const auto plans = reader_.plans(target, lookup.root);
  if (plans.empty()) return {.is_last = true};
  const LookupQuery query = reader_.prepare(plans, lookup, values);
  if (query.gives_keys()) {
    read.reset();
    return rewrite_keys(target, plans, query.keys(cursor, std::min(most_rows, kMostTuples)));
  }
  const Condition condition = query.condition();
  auto page = reader_.read(plans, condition, cursor, TableReader::Detail::documents, most_rows);
  Actions actions;
  std::set<DocumentRef> left_out;
  for (const Document& document : page.documents) {
    document.put(actions);
    if (!document.wanted && !document.plan->rule().where_sql.empty()) left_out.insert(document.ref);
  }
  if (!output_.submit(actions, read->window, stop_)) return {.next = cursor};
  read.reset();
  // Another rule may want these ids.
  recheck_located(target, left_out, deletes_after_change(target));
  return page;
} catch (const RowError& error) {
  if (!lookup.is_watch()) throw;
  // The values of a changed row are fixed, so trying again would fail for ever.
  throw Unreadable{fmt::format("the watch on {} fails: {}", lookup.hops.front().table.text(), error.cause()),
                   "it is reconciled"};
}

// After an edit of the rules, SQL may leave a row out by mistake and not because of the change. The sweep then decides.
DocumentWriter::Deletes DocumentWriter::deletes_after_change(const std::string& target) const {
  return registry_.is_unconfirmed(target) ? Deletes::none : Deletes::named;
}

TableReader::Page DocumentWriter::rewrite_keys(const std::string& target, const TableReader::Plans& plans,
                                               const LookupQuery::Keys& keys) {
  // No change tells the routing or the member that a derived row had before.
  std::set<DocumentRef> refs;
  for (const auto& plan : plans) {
    for (const Tuple& key : keys.keys) refs.insert({id_of_key(*plan, key), "", plan->anywhere()});
  }
  recheck(target, refs, deletes_after_change(target));
  return {.rows = keys.keys.size(), .next = keys.next, .is_last = keys.is_last};
}

void DocumentWriter::await_delivery(const std::string& target) {
  Drain drain;
  poll_until([&] { return drain.done(output_, target); }, stop_);
}

std::set<DocumentRef> DocumentWriter::locate(const std::string& target, const std::set<DocumentRef>& refs) {
  const bool in_family = indices_.is_family(target);
  const bool has_one_place = !in_family && !is_routed(target, {});
  std::set<DocumentRef> located;
  std::map<std::string, std::set<std::string>> ids_by_place;
  for (const DocumentRef& ref : refs) {
    // It was stored before the rule became a family, or ceased to be one. That edit has queued a reconcile.
    if (in_family == (ref.member.empty() || ref.member == kAnywhere)) {
      sink_.drop_dead_letters(target, ref);
      continue;
    }
    located.insert(has_one_place && is_anywhere(ref.member) ? DocumentRef{ref.id} : ref);
    if (!has_one_place && is_anywhere(ref.member)) ids_by_place[ref.member].insert(ref.id);
  }
  if (ids_by_place.empty()) return located;
  if (in_family && !indices_.list(target, {}))
    registry_.declare_drift(target, "a change does not tell which member held its row, and a file cannot be asked");
  await_delivery(target);
  const auto refused = refs_in(dead_letters_of(sink_.dead_letters(), target));
  for (const auto& [place, ids] : ids_by_place) {
    located.merge(indices_.copies(target, place, ids));
    for (const DocumentRef& ref : refused) {
      if (ids.contains(ref.id) && !ref.member.empty() && covers(place, ref.member)) located.insert(ref);
    }
  }
  return located;
}

// Whether one id may have copies under several routings.
bool DocumentWriter::is_routed(const std::string& target, const std::set<DocumentRef>& refs) const {
  return std::ranges::any_of(refs, [](const DocumentRef& ref) { return !ref.routing.empty(); }) ||
         has_routing(reader_.layout().rules_of(target));
}

// Two routings may share a shard, so the delete of an old copy may hit the row's present document. That is written
// again at once, but a crash in between would lose it, unless a replay of the stream brings it back.
//
// So each ref gets the routing of what its shard holds now, and the checkpoint waits behind any later write.
std::set<DocumentRef> DocumentWriter::readdress(const std::string& target, const std::set<DocumentRef>& refs) {
  await_delivery(target);
  std::vector<DocumentRef> current{refs.begin(), refs.end()};
  const auto stored = indices_.get(target, current, IndexClient::Content::none);
  for (size_t at = 0; at < current.size(); ++at) {
    if (stored[at].found && !is_anywhere(current[at].member)) current[at].routing = stored[at].routing;
  }
  return {current.begin(), current.end()};
}

DocumentWriter::Left DocumentWriter::recheck(const std::string& target, const std::set<DocumentRef>& refs,
                                             Deletes deletes) {
  return refs.empty() ? Left{} : recheck_located(target, locate(target, refs), deletes);
}

DocumentWriter::Left DocumentWriter::recheck_located(const std::string& target, const std::set<DocumentRef>& refs,
                                                     Deletes deletes) {
  if (refs.empty()) return {};
  // What a row event has named is rechecked again after a crash.
  if (deletes == Deletes::named || !is_routed(target, refs)) return recheck_current(target, refs, deletes);
  const DirtyQueue::Hold hold{dirty_, sink_};
  return recheck_current(target, readdress(target, refs), deletes);
}

DocumentWriter::Left DocumentWriter::recheck_current(const std::string& target, const std::set<DocumentRef>& refs,
                                                     Deletes deletes) {
  Left all;
  for (const auto& [tables, some] : split_by_tables(reader_.layout(), target, registry_.tables_of(target), refs)) {
    const Left left = rewrite_or_delete(target, tables, some, deletes);
    all.undeleted += left.undeleted;
    all.spared += left.spared;
  }
  return all;
}

void DocumentWriter::retry_dead_letters(const std::string& target) {
  recheck(target, refs_in(dead_letters_of(sink_.dead_letters(), target)), Deletes::proved);
}

DocumentWriter::Left DocumentWriter::rewrite_or_delete(const std::string& target, const std::vector<TableName>& tables,
                                                       const std::set<DocumentRef>& refs, Deletes deletes) {
  const auto ids = ids_in(refs);
  FreshRead read{*this, target};
  read.window.narrow({ids.begin(), ids.end()});

  std::set<DocumentRef> unmatched = refs;
  std::set<DocumentRef> copies;  // Documents to delete whose id may also exist under another routing.
  Actions actions;
  const auto submit = [&] {
    sink_.wait_for_room(stop_);
    if (!output_.submit(actions, read.window, stop_)) throw Outage{"too many documents changed during one read"};
    actions.clear();
  };
  const auto erase = [&](const DocumentRef& ref) {
    actions.erase({&targets_[target], ref.id, ref.routing, ref.member});
  };
  const auto take = [&](const std::vector<Document>& documents) {
    for (const Document& document : documents) {
      // Delete a copy under another routing first: if both routings lead to one shard, the two are one document.
      unmatched.erase(document.ref);
      if (document.ref.member.empty()) unmatched.erase({document.ref.id, "", kAnywhere});
      for (auto ref = unmatched.lower_bound({document.ref.id}); ref != unmatched.end() && ref->id == document.ref.id;) {
        const bool is_beside_it = ref->member == document.ref.member;
        if (is_beside_it) erase(*copies.insert(*ref).first);
        ref = is_beside_it ? unmatched.erase(ref) : std::next(ref);
      }
      document.put(actions);
    }
    submit();
  };
  const auto findings = find_by_id(reader_, target, tables, ids, TableReader::Detail::documents,
                                   deletes == Deletes::proved ? Absence::proved : Absence::believed, take);
  // With the problem recorded, a reconcile makes up for these documents once the table can be read.
  for (const auto& [table, why] : findings.unreadable) registry_.set_problem(target, table, why);

  const bool may_have_copies = is_routed(target, refs);
  const bool is_guarded = deletes == Deletes::proved && registry_.is_unconfirmed(target);
  Left left;
  for (const DocumentRef& ref : unmatched) {
    // These first two name no document, so at most a dead letter is left of them.
    if (ref.member == kAnywhere) {
      if (!read.window.saw({ref.id})) sink_.drop_dead_letters(target, DocumentRef{ref.id});
    } else if (is_anywhere(ref.member)) {
      erase(ref);
    } else if (findings.spared.contains(ref.id) && !(deletes == Deletes::named && findings.followed.contains(ref.id))) {
      sink_.drop_dead_letters(target, ref);
      ++left.spared;
    } else if (is_guarded && findings.present.contains(ref.id)) {
      // The rules make no document of this row, so nothing is refused any more.
      if (!read.window.saw(ref)) sink_.drop_dead_letters(target, ref);
      ++left.spared;
    } else if (deletes != Deletes::none) {
      erase(ref);
      if (may_have_copies) copies.insert(ref);
    } else {
      ++left.undeleted;
    }
  }
  submit();
  std::erase_if(copies, [&](const DocumentRef& ref) { return !read.window.saw(ref); });
  erase_overtaken(target, tables, copies);
  return left;
}

// A watched change may have taken rows out of the result, and only a sweep finds their documents.
Job reconcile_instead_of(const Lookup& lookup, const Unreadable& fault) {
  return reconcile_job(lookup.target, lookup.root, lookup.is_watch(), fault.cause());
}

}  // namespace tailrace
