#pragma once

#include "lib/base/errors.hpp"
#include "lib/base/wait.hpp"
#include "lib/engine/reader/document.hpp"
#include "lib/engine/reader/lookup_query.hpp"
#include "lib/engine/reader/source_epoch.hpp"
#include "lib/source/describer.hpp"
#include "lib/source/query.hpp"

namespace tailrace {

// The rows after one key, up to and including another or else to the table's end.
struct KeyRange {
  Cursor after;
  std::optional<Cursor> last;
};

// Reads rows as documents in short queries, with the tables' current definitions. Only one thread may use it.
//
// It knows nothing of the stream, so the caller must open an Output::Window, call look_afresh(), and only then read.
class TableReader {
 public:
  using Plans = std::vector<std::shared_ptr<const RoutePlan>>;
  using BoundHandler = std::function<void(const std::vector<const RoutePlan*>&)>;
  using Detail = tailrace::Detail;

  struct Page {
    std::vector<Document> documents;
    size_t rows = 0;
    Cursor next;
    bool is_last = false;
    std::vector<std::string> leads;  // Each row's value in the lead column.
  };

  // `on_bound` is called with new plans before they are used.
  TableReader(Connector connect, const Layout& layout, std::stop_token stop, BoundHandler on_bound = {});

  const Layout& layout() const { return layout_; }

  Database& database();
  // Waits until all that the stream has passed is visible. It first drops the session and the plans if they are from an
  // earlier epoch: the feed may have moved to another server, while the old one still answers.
  void look_afresh(const SourceEpoch& epoch);
  // Whether it has a session, and look_afresh() would keep that.
  bool is_of(const SourceEpoch& epoch) const { return database_ && schema_epoch_ == epoch.number(); }
  // Closes the session and drops the plans. `waited` is how long the failed work took. If it ran into the time-out,
  // this returns true, and new sessions get a longer time-out for a while.
  bool reset(Clock::duration waited = {});

  // Returns a plan for each rule that sends the table to the target. Throws Unreadable.
  Plans plans(const std::string& target, const TableName& table);
  // All stored tables, and the rules' queries and views.
  std::vector<TableName> list_tables() { return describer().list(layout_.rules()); }

  // Reads a page of the rows after the cursor, in key order. It has at most `most_rows` rows. A page of a derived table
  // may be empty even if it is not the last.
  Page read(const Plans& plans, const Condition& condition, const Cursor& cursor, Detail detail,
            size_t most_rows = SIZE_MAX, const Lead* lead = nullptr);
  // Reads the first page of the range. If the table's order has changed, the range is the whole table.
  Page read(const Plans& plans, const KeyRange& range, size_t most_rows = SIZE_MAX) {
    return read_range(plans, range, Detail::documents, most_rows);
  }
  // Returns the key that ends about this many pages after the cursor. Returns nothing if fewer are left, or if the
  // table cannot be read in ranges.
  std::optional<Cursor> end_of_pages(const Plans& plans, const Cursor& cursor, size_t pages);
  // The size of the next page of documents, which adapts to the rows. A new reader can be given another's.
  size_t& rows_per_page(const TableName& table) { return page_rows(table, Detail::documents); }
  // Reads the rows that have these values in the id's columns. It may give a row to `take` twice.
  void read_ids(const std::shared_ptr<const RoutePlan>& plan, std::span<const Tuple> ids, Detail detail,
                const std::function<void(std::vector<Document>&)>& take);
  // Reads the addresses of a few rows. It gives none if the table is empty, or was when it was scanned a moment ago.
  std::vector<Document> sample(const std::shared_ptr<const RoutePlan>& plan, size_t most_rows);
  // The result is valid until the next reset(), and keeps references to the arguments.
  LookupQuery prepare(const Plans& plans, const Lookup& lookup, const std::vector<Tuple>& values);

 private:
  static constexpr auto kUsualTimeout = 25s;

  struct Selection {
    Condition condition;
    bool is_on_key = false;  // The condition mentions only the key.
    const Lead* lead = nullptr;
  };
  // A derived table may have long ranges with no row, which sample() should not scan again and again.
  struct SampleHint {
    Cursor start;
    Clock::time_point empty_until;
  };

  Describer& describer();
  size_t& page_rows(const TableName& table, Detail detail);
  size_t begin_page(const Plans& plans, Detail detail, size_t most_rows);
  std::string order_of(const Plans& plans);
  Page read_range(const Plans& plans, KeyRange range, Detail detail, size_t most_rows);
  Page read_by_anchors(const Plans& plans, const KeyRange& range, Detail detail, size_t most_rows);
  Page read_page(const Plans& plans, const Selection& selection, const Cursor& cursor, Detail detail, size_t most_rows);

  const Connector connect_;
  const Layout& layout_;
  const std::stop_token stop_;
  const BoundHandler on_bound_;
  std::unique_ptr<Database> database_;
  std::chrono::milliseconds timeout_ = kUsualTimeout;
  Clock::time_point timed_out_at_;
  uint64_t schema_epoch_ = 0;
  std::optional<Describer> describer_;
  Catalog tables_;
  std::map<std::pair<std::string, TableName>, Plans> plans_;
  std::map<std::pair<TableName, Detail>, size_t> page_rows_;
  std::map<TableName, SampleHint> sample_hints_;
  RowErrors row_errors_;
};

}  // namespace tailrace
