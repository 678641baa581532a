#pragma once

#include "lib/engine/delivery/output.hpp"
#include "lib/engine/indices/index_registry.hpp"
#include "lib/engine/reader/find_by_id.hpp"

namespace tailrace {

// Writes documents from the tables, without undoing what the stream writes meanwhile. It serves the reader's thread.
class DocumentWriter {
 public:
  // Makes the reads that follow safe against the stream. They see whatever the stream has written before, and
  // whatever it writes from now on wins over them.
  class FreshRead {
   public:
    FreshRead(DocumentWriter& writer, const std::string& target);

    Output::Window window;
  };

  enum class Deletes {
    none,
    proved,  // Only once it is proved that lookups work, and not those that Findings::spared has.
    named,   // A row event has named them, so they go even if a table that cannot be read might have them too.
  };

  DocumentWriter(TableReader& reader, const SourceEpoch& epoch, Targets& targets, Output& output, Sink& sink,
                 IndexRegistry& registry, std::stop_token stop)
      : reader_{reader},
        epoch_{epoch},
        targets_{targets},
        output_{output},
        sink_{sink},
        registry_{registry},
        stop_{std::move(stop)} {}

  // Waits until queries see all that the stream has passed.
  void await_stream() { reader_.look_afresh(epoch_); }
  // Writes the documents of the next page of rows. Throws Unreadable.
  TableReader::Page rewrite(const std::string& target, const TableName& table, const Lookup* lookup,
                            const std::vector<Tuple>& values, const Cursor& cursor, size_t most_rows = SIZE_MAX);
  // Writes each document again, or deletes it if no rule makes it. Returns how many it was not allowed to delete.
  size_t recheck(const std::string& target, const std::set<DocumentRef>& refs, Deletes deletes);
  // Leaves out the ids that the stream has written. Returns false if the read has to be repeated.
  bool submit(const Actions& actions, const FreshRead& read) { return output_.submit(actions, read.window); }

 private:
  void erase_overtaken(const std::string& target, const std::set<DocumentRef>& copies);

  TableReader& reader_;
  const SourceEpoch& epoch_;
  Targets& targets_;
  Output& output_;
  Sink& sink_;
  IndexRegistry& registry_;
  const std::stop_token stop_;
};

}  // namespace tailrace
