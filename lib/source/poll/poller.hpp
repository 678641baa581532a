#pragma once

#include "lib/engine/intake.hpp"
#include "lib/engine/reader/table_reader.hpp"
#include "lib/source/poll/digests.hpp"
#include "lib/source/poll/tracking.hpp"

namespace tailrace::polling {

// Reads what has changed in one table for one rule, and hands it to the engine.
class Poller {
 public:
  // What all pollers of a feed share.
  struct Tools {
    SourceConfig::Vendor vendor;
    TableReader& reader;
    Intake& intake;
    std::stop_token stop;
  };

  Poller(const Tools& tools, Route route) : tools_{tools}, route_{std::move(route)} {}

  const Route& route() const { return route_; }
  void set_memory(size_t rows) { digests_.set_capacity(rows); }

  // A cursor at the table's end, for when all rows are about to be read by a job. Throws Unreadable, as poll does.
  PollCursor start();
  // Calls `on_progress` whenever the cursor may have moved. False if all rows are below it, as after a TRUNCATE.
  bool poll(PollCursor& cursor, const std::function<void()>& on_progress);

 private:
  struct Pass;

  Pass begin_pass(bool sends);
  void read_all(Pass& pass, PollCursor& cursor, const std::function<void()>& on_progress);
  void read_pages(Pass& pass, const TableReader::Condition& condition, const TableReader::Lead* lead,
                  const std::function<void()>& after_page);
  bool deliver(Pass& pass, const TableReader::Page& page, const Output::Window& window);
  std::optional<std::string> value_from_top(const Pass& pass, const std::string& test, size_t offset) const;

  const Tools& tools_;
  const Route route_;
  Digests digests_;
  bool has_many_nulls_ = false;
};

}  // namespace tailrace::polling
