#pragma once

#include "lib/engine/books.hpp"
#include "lib/engine/routing/router.hpp"

namespace tailrace {

class Indices;

// The engine as a feed sees it, for one layout. Only the feed's thread uses it.
//
// A feed enlists the tables that it finds, publishes a first mark, and then hands over batches and publishes marks.
class Intake {
 public:
  // What is done about tables that are new to their index, or whose rules have changed.
  enum class Newcomers {
    fill,    // Backfill or reconcile them.
    accept,  // Nothing: their documents are taken to be there.
  };

  // With no `indices`, nothing is created in a sink.
  Intake(const Layout& layout, Books& books, Output& output, Indices* indices, Health& health)
      : layout_{layout}, books_{books}, output_{output}, indices_{indices}, health_{health} {}

  const Layout& layout() const { return layout_; }
  Books& books() { return books_; }
  Output& output() { return output_; }
  Health& health() { return health_; }

  // The source server's own identity, where it has one. It comes before any table.
  void set_server(const std::string& identity);
  // Binds the rules to all of today's tables, prepares the indices, and queues the jobs that they need. With
  // Binding::strict a new or changed rule that does not fit is a SetupError; otherwise the reader reports it.
  void enlist(const Catalog& tables, Newcomers newcomers, Binding binding, const std::stop_token& stop);
  // Maps the fields of these plans, which share a target, before their first document.
  void prepare(const std::vector<const RoutePlan*>& plans, const std::stop_token& stop);
  // Whether the target's index may hold documents from before this process.
  bool has_past(const std::string& target);
  bool has_created(const std::string& target);
  // Queues a reconcile of everything.
  void suspect_all(const std::string& reason);

  // Empties the batch. Waits while the sink or the reader is behind.
  void hand_over(Batch& batch, const std::stop_token& stop);
  // All that came before this place has been handed over. Returns the mark's number.
  uint64_t publish(StreamState state);
  // The source is heard from, so an outage is over.
  void source_is_well() { health_.clear("source"); }
  // Whether a mark was published, from which on the roster is that of this layout. Thread-safe.
  bool is_open() const { return open_; }

 private:
  struct Arrival;

  std::map<std::string, Arrival> bind(const Catalog& tables, Binding binding) const;
  void admit(const std::string& target, const Arrival& arrival, Newcomers newcomers, const std::stop_token& stop);
  void dismiss(const Catalog& tables);

  const Layout& layout_;
  Books& books_;
  Output& output_;
  Indices* indices_;
  Health& health_;
  std::atomic<bool> open_ = false;
};

}  // namespace tailrace
