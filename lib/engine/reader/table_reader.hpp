#pragma once

#include "lib/base/errors.hpp"
#include "lib/base/wait.hpp"
#include "lib/engine/reader/query.hpp"

namespace tailrace {

// What one rule makes of one row.
struct Document {
  std::shared_ptr<const RoutePlan> plan;
  DocumentRef ref;
  bool wanted = true;  // False if `where` leaves the row out.
  std::string body;
  std::string fault;  // Why the row makes no body.

  Address address() const { return {plan->route().target, ref.id, ref.routing}; }
  // Adds the action that stores or rejects it, if it is wanted.
  void put(Actions& actions) const;
};

// A table is gone, or no longer fits its rule.
class Unreadable : public SetupError {
 public:
  using SetupError::SetupError;
};

// Reads rows as documents, by the tables' definitions of today, in short queries. It serves one thread.
//
// It does not know of the stream: open an Output::Window, call look_afresh(), and only then read.
class TableReader {
 public:
  using Plans = std::vector<std::shared_ptr<const RoutePlan>>;
  using BoundHandler = std::function<void(const std::vector<const RoutePlan*>&)>;
  // SQL that picks rows of the table.
  using Condition = std::function<std::string(const Aliased& table)>;

  enum class Detail { addresses, documents };

  // A column to sort by before the key. The condition must leave out its NULLs.
  struct Lead {
    size_t column;
    std::string relation;  // What to read in place of the table, if anything.
  };

  struct Page {
    std::vector<Document> documents;
    size_t rows = 0;
    Cursor next;
    bool is_last = false;
    std::vector<std::string> leads;  // Each row's value in the lead column.
  };

  // What else is known of ids that were looked for.
  struct Findings {
    // Ids that no row has, but that are not to be deleted: their table cannot be read, or its rule ignores deletes.
    std::set<std::string> spared;
    // Ids that a rule can give which follows deletes and whose table can be read.
    std::set<std::string> followed;
    // Ids that no rule can give any row.
    std::set<std::string> alien;
    // The tables that may have some of the ids and cannot be read, and why.
    std::map<TableName, std::string> unreadable;
  };

  // `on_bound` is told of new plans before they are used.
  TableReader(const Config& config, const Layout& layout, std::stop_token stop, BoundHandler on_bound = {});

  Database& database();
  // Reads through this session until the next reset().
  void use(std::unique_ptr<Database> session) { database_ = std::move(session); }
  // Waits until all that the stream has passed is visible. Plans and a session from before `schema_epoch` are
  // dropped: the feed may have moved to another server, while the old one still answers.
  void look_afresh(uint64_t schema_epoch);
  // Closes the session and drops the plans. After a time-out, sessions have more patience for a while.
  void reset(bool timed_out = false);
  std::chrono::milliseconds timeout() const { return timeout_; }

  // One for each rule that sends the table to the target. Throws Unreadable.
  Plans plans(const std::string& target, const TableName& table);
  // The rows after the cursor, in key order, as many as suit a page but at most `most_rows`.
  Page read(const Plans& plans, const Condition& condition, const Cursor& cursor, Detail detail,
            size_t most_rows = SIZE_MAX, const Lead* lead = nullptr);
  // Throws Unreadable where the lookup names what the tables no longer have.
  Condition condition_of(const Lookup& lookup, const Table& root, std::vector<Tuple> values);
  // Gives the documents with these ids to `take`, a page at a time. `tables` are the target's.
  Findings find(const std::string& target, const std::vector<TableName>& tables, const std::set<std::string>& ids,
                Detail detail, const std::function<void(std::vector<Document>&)>& take);

 private:
  static constexpr auto kUsualTimeout = 25s;

  std::shared_ptr<const Table> describe(const TableName& name);
  size_t make_documents(const Plans& plans, StoredRows& rows, Detail detail, std::vector<Document>& documents);

  const Config& config_;
  const Layout& layout_;
  const std::stop_token stop_;
  const BoundHandler on_bound_;
  std::unique_ptr<Database> database_;
  std::chrono::milliseconds timeout_ = kUsualTimeout;
  Clock::time_point timed_out_at_;
  uint64_t schema_epoch_ = 0;
  std::map<TableName, std::shared_ptr<const Table>> tables_;
  std::map<std::pair<std::string, TableName>, Plans> plans_;
  std::map<std::pair<TableName, Detail>, size_t> page_rows_;
  Buffer scratch_;
};

}  // namespace tailrace
