#pragma once

#include "lib/engine/delivery/dirty_queue.hpp"
#include "lib/engine/delivery/output.hpp"
#include "lib/engine/indices/index_registry.hpp"
#include "lib/engine/indices/target_reader.hpp"
#include "lib/engine/reader/find_by_id.hpp"

namespace tailrace {

// Writes documents from the tables, without undoing what the stream writes meanwhile. Only one thread may use it.
class DocumentWriter {
 public:
  // Makes the reads that follow safe against the stream. They see every change that the stream has already passed, and
  // any document that the stream writes from now on takes priority over their results.
  class FreshRead {
   public:
    FreshRead(DocumentWriter& writer, const std::string& target);

    Output::Window window;
  };

  enum class Deletes {
    none,
    // Delete only with Absence::proved. Spare the ids in Findings::spared and, in an unconfirmed index, all documents
    // that still have a row.
    proved,
    named,  // A row event named the ids, so delete them even if an unreadable table might have the same ids.
  };

  // Counts the documents that no rule makes, but that were not deleted.
  struct Left {
    size_t undeleted = 0;  // By Deletes::none.
    size_t spared = 0;
  };

  DocumentWriter(TableReader& reader, const SourceEpoch& epoch, Targets& targets, Output& output, Sink& sink,
                 TargetReader& indices, DirtyQueue& dirty, IndexRegistry& registry, Purpose purpose,
                 std::stop_token stop)
      : reader_{reader},
        epoch_{epoch},
        targets_{targets},
        output_{output},
        sink_{sink},
        indices_{indices},
        dirty_{dirty},
        registry_{registry},
        purpose_{purpose},
        stop_{std::move(stop)} {}

  DocumentWriter with(Purpose purpose) const {
    DocumentWriter writer = *this;
    writer.purpose_ = purpose;
    return writer;
  }

  // Waits until queries see all that the stream has passed.
  void await_stream() { reader_.look_afresh(epoch_); }
  // Writes the documents of the next page of rows that the lookup selects, and deletes those that SQL no longer makes.
  // Throws Unreadable.
  TableReader::Page rewrite(const Lookup& lookup, const std::vector<Tuple>& values, const Cursor& cursor,
                            size_t most_rows);
  // Writes each document again, or deletes it if no rule makes it. A ref that is anywhere stands for all its copies.
  Left recheck(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes);
  // Adds the copies that the index has of each ref that is anywhere.
  std::set<DocumentRef> locate(const std::string& target, const std::set<DocumentRef>& refs);
  // Like recheck(), for the result of locate().
  Left recheck_located(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes);
  // The rows may have been deleted or corrected unseen, and nothing else would clear their dead letters.
  void retry_dead_letters(const std::string& target);
  // Leaves out the ids whose writes by others have won. Returns false if the read has to be repeated.
  bool submit(const Actions& actions, const FreshRead& read) { return output_.submit(actions, read.window, stop_); }

 private:
  const Target& when_uncrowded(const std::string& name);
  bool is_routed(const std::string& target, const std::set<DocumentRef>& refs) const;
  std::set<DocumentRef> readdress(const std::string& target, const std::set<DocumentRef>& refs);
  Deletes deletes_after_change(const std::string& target) const;
  TableReader::Page rewrite_keys(const std::string& target, const TableReader::Plans& plans,
                                 const LookupQuery::Keys& keys);
  void await_delivery(const std::string& target);
  Left recheck_current(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes);
  Left rewrite_or_delete(const std::string& target, const std::vector<TableName>& tables,
                         const std::set<DocumentRef>& refs, Deletes deletes);
  void erase_overtaken(const std::string& target, const std::vector<TableName>& tables,
                       const std::set<DocumentRef>& copies);

  TableReader& reader_;
  const SourceEpoch& epoch_;
  Targets& targets_;
  Output& output_;
  Sink& sink_;
  TargetReader& indices_;
  DirtyQueue& dirty_;
  IndexRegistry& registry_;
  Purpose purpose_;
  const std::stop_token stop_;
};

// The job that does the work of a lookup for which rewrite() has thrown.
Job reconcile_instead_of(const Lookup& lookup, const Unreadable& fault);

}  // namespace tailrace
