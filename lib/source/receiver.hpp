// All that a source sees of the engine.
#pragma once

#include <chrono>

#include "lib/model/position.hpp"
#include "lib/source/row_scanner.hpp"
#include "lib/source/table_needs.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace {

// Takes the changes to one table. It is valid until the next Receiver::define() or alter().
class TableReceiver {
 public:
  // Whether the source also reports the rows that foreign keys change as a result.
  enum class Cascades { reported, unreported };

  virtual ~TableReceiver() = default;

  virtual const Table& table() const = 0;
  // The columns that the engine needs. The cells of other columns may stay unknown.
  virtual const Places& wanted() const = 0;
  virtual void apply(const RowChange& change, Cascades cascades) = 0;
};

// Takes all rows of one table, as a dump has them.
class TableLoader {
 public:
  virtual ~TableLoader() = default;

  // The columns that documents are made from.
  virtual const Places& wanted() const = 0;
  // If a wanted cell is unknown, the table is read again later.
  virtual void add(Row row) = 0;
};

// A source names the tables to follow and publishes a first position. From then on it hands over changes, and
// publishes a position at transaction boundaries. Only one thread at a time may call it, or its loaders.
//
// Any call may wait while the sink or the table reader is behind, and throws Stopped when the source is to stop.
class Receiver {
 public:
  // What to do about a table that is new to its index, or whose rules have changed.
  enum class Newcomers {
    fill,    // Backfill or reconcile it.
    accept,  // Do nothing, and assume that its documents are there.
  };

  enum class Transaction {
    ordinary,   // Rows come in order, and become documents as they are.
    unordered,  // Rows may come in any order, so they only say which rows to read.
    two_phase,  // Like `unordered`, and nothing is read until resolve() says that it was committed.
  };

  // How a table may have changed, for a source that cannot give the rows.
  enum class Suspicion {
    rows,               // Any of its rows may have been inserted, updated or deleted.
    rows_and_cascades,  // The same, and foreign keys may have cascaded to other tables.
    unread,             // Its rows have yet to be read.
  };

  virtual ~Receiver() = default;

  // Tables.

  virtual const TableNeeds& needs() const = 0;
  // The tables that already have documents in an index, by this run or an earlier one.
  virtual std::set<TableName> followed() const = 0;
  // The identity distinguishes this server from others at the same address. Call it before follow().
  virtual void set_server(const std::string& identity) = 0;
  // Tables are read only from the server with this Database::identity(). Call it on each connection, before follow().
  virtual void read_only_from(std::string identity) = 0;
  // Takes all tables that matter, as they are today. It prepares their indices, and queues the jobs that they need.
  // With Binding::strict, a new or changed rule that does not fit is a SetupError.
  virtual void follow(const Catalog& today, Newcomers newcomers, Binding binding) = 0;
  // Sets the definitions for the rows that follow. In a log they may be older than today's.
  virtual void define(Catalog tables) = 0;
  // Changes one of those definitions. Returns true if that makes a rule start or stop fitting the table.
  virtual bool alter(const sql::AlterResult& result) = 0;

  // Changes.

  // Returns null if changes to the table do not matter.
  virtual TableReceiver* table(const TableName& name) = 0;
  // Reports that the table may have changed unseen, so the engine queues a job. `reason` goes into the log.
  virtual void suspect(const TableName& name, Suspicion suspicion, const std::string& reason) = 0;
  virtual void suspect_all(const std::string& reason) = 0;
  // When the changes that come next were committed, by our clock. The lag is measured from it.
  virtual void note_commit_time(std::chrono::system_clock::time_point time) = 0;
  // For a source that has whole tables and no changes, such as a dump. The first call that returns a loader forgets the
  // position and all followed tables, unless the source has first published the position of an unfinished import. That
  // one is forgotten by the call that finds other rules or another index. Returns null if no rule takes the table's
  // rows. Throws SetupError if a rule does not fit.
  virtual std::unique_ptr<TableLoader> load(const Table& table) = 0;
  // For a source that finds changes by reading the tables.
  virtual std::unique_ptr<RowScanner> scanner() = 0;

  // Transactions. One that is neither rolled back nor prepared counts as committed.

  virtual void begin(Transaction kind) = 0;
  virtual void savepoint(std::string_view name) = 0;
  virtual void roll_back_to(std::string_view savepoint) = 0;
  virtual void roll_back() = 0;
  virtual void prepare(const std::string& id) = 0;
  virtual void resolve(const std::string& id, bool committed) = 0;
  // Whether the open transaction was too large to hold back, so that a part of it has been sent on.
  virtual bool has_sent_uncommitted() const = 0;

  // Positions.

  // The last position that was published, by this run or an earlier one.
  virtual SourcePosition position() const = 0;
  // Call it once everything before this position has been handed over. Returns a number that rises with each call.
  virtual uint64_t publish(SourcePosition position) = 0;
  // The number of the last position that a crash cannot undo.
  virtual uint64_t saved() const = 0;
  // Whether so many actions are buffered that the source should publish soon.
  virtual bool is_full() const = 0;
  // A number that identifies this state to the source, and stays the same across runs.
  virtual uint32_t state_id() const = 0;
};

}  // namespace tailrace
