#include "lib/engine/jobs/job_context.hpp"

namespace tailrace {
namespace {

// The stream won these ids, but its writes do not reach a copy under another routing. Deleting that copy may take the
// stream's document with it, as the two may share a shard, so the rows are written once more.
void erase_overtaken(JobContext& context, const std::string& target, const std::set<DocumentRef>& copies) {
  if (copies.empty()) return;
  Actions actions;
  std::set<std::string> ids;
  for (const DocumentRef& copy : copies) {
    actions.erase({&context.targets[target], copy.id, copy.routing});
    ids.insert(copy.id);
  }
  context.output.submit(actions);

  JobContext::Look look{context, target};
  look.window.narrow({ids.begin(), ids.end()});
  context.reader.find(target, context.books.roster.tables_of(target), ids, TableReader::Detail::documents,
                      [&](const std::vector<Document>& documents) {
                        actions.clear();
                        for (const Document& document : documents) document.put(actions);
                        context.output.wait_for_room(context.stop);
                        if (!context.output.submit(actions, look.window)) throw Outage{"the stream overtook a read"};
                      });
}

}  // namespace

JobContext::Look::Look(JobContext& context, const std::string& target)
    : window{context.output, context.targets[target]} {
  context.reader.look_afresh(context.books.schema_epoch);
}

TableReader::Page JobContext::rewrite(const std::string& target, const TableName& table, const Lookup* lookup,
                                      const std::vector<Tuple>& values, const Cursor& cursor, size_t most_rows) {
  output.wait_for_room(stop);
  const Look look{*this, target};
  const auto plans = reader.plans(target, table);
  const auto condition =
      lookup != nullptr && !plans.empty() ? reader.condition_of(*lookup, plans.front()->table(), values) : nullptr;
  auto page = reader.read(plans, condition, cursor, TableReader::Detail::documents, most_rows);
  Actions actions;
  for (const Document& document : page.documents) document.put(actions);
  if (!output.submit(actions, look.window)) return {.next = cursor};
  return page;
}

size_t JobContext::recheck(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes) {
  if (refs.empty()) return 0;
  std::set<std::string> ids;
  for (const DocumentRef& ref : refs) ids.insert(ref.id);
  Look look{*this, target};
  look.window.narrow({ids.begin(), ids.end()});

  std::set<DocumentRef> unmatched = refs;
  std::set<DocumentRef> copies;  // Those to be deleted whose id may live on under another routing.
  Actions actions;
  const auto submit = [&] {
    output.wait_for_room(stop);
    if (!output.submit(actions, look.window)) throw Outage{"the stream overtook a read"};
    actions.clear();
  };
  const auto erase = [&](const DocumentRef& ref) { actions.erase({&targets[target], ref.id, ref.routing}); };
  const auto take = [&](const std::vector<Document>& documents) {
    for (const Document& document : documents) {
      // A copy under another routing goes first, as the two may share a shard and so be one document.
      auto ref = unmatched.lower_bound({document.ref.id, ""});
      for (; ref != unmatched.end() && ref->id == document.ref.id; ref = unmatched.erase(ref)) {
        if (*ref != document.ref) erase(*copies.insert(*ref).first);
      }
      document.put(actions);
    }
    submit();
  };
  const auto findings = reader.find(target, books.roster.tables_of(target), ids, TableReader::Detail::documents, take);
  // So that a reconcile makes up for these documents once the table can be read.
  for (const auto& [table, why] : findings.unreadable) books.set_problem(target, table, why);

  size_t left = 0;
  for (const DocumentRef& ref : unmatched) {
    if (findings.spared.contains(ref.id) && !(deletes == Deletes::named && findings.followed.contains(ref.id))) {
      output.drop_dead_letters(target, ref.id);
    } else if (deletes != Deletes::none) {
      erase(ref);
      if (!ref.routing.empty()) copies.insert(ref);
    } else {
      ++left;
    }
  }
  submit();
  std::erase_if(copies, [&](const DocumentRef& ref) { return !look.window.saw(ref.id); });
  erase_overtaken(*this, target, copies);
  return left;
}

bool CatchUp::done(Books& books, Output& output) {
  if (!mark_) {
    if (!fence_()) return false;
    mark_ = books.ledger.published();
  }
  if (books.passed_mark() < *mark_) return false;
  for (; rounds_of_jobs_ > 0; --rounds_of_jobs_, last_job_.reset()) {
    if (!last_job_) last_job_ = books.board.last_id();
    if (books.board.will_write(target_, *last_job_)) return false;
  }
  return drain_.done(output);
}

}  // namespace tailrace
