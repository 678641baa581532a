#pragma once

#include "lib/engine/delivery/backlogs.hpp"
#include "lib/engine/indices/family_builder.hpp"

namespace tailrace {

// Keeps an index, or a family of them, behind each target. It creates the index, adds to its mapping, and notices when
// it was deleted, replaced or written under other rules. Thread-safe. Calls throw Outage while the sink is down.
class IndexManager {
 public:
  enum class Mode {
    parks,      // If the sink answers but does not provide a usable index, the target is parked.
    throws,     // The same case is an error, because this run has no table reader to empty a backlog.
    read_only,  // It changes nothing in the sink.
  };

  IndexManager(Mode mode, std::string source_address, std::unique_ptr<IndexClient> client, IndexRegistry& registry,
               Repairs& repairs, Backlogs& backlogs, Members& members, Health& health);

  // The identity distinguishes sources with the same address, such as shards that their hosts each call localhost.
  void set_server(std::string identity);

  // Makes sure that the index exists and, if it is ours, that it maps the fields of these plans, which share a target.
  // With Binding::strict, a mapping that the sink refuses is a SetupError.
  void prepare(const Layout& layout, const std::vector<const RoutePlan*>& plans, Binding binding,
               const std::stop_token& stop);
  // Makes a member of a prepared family ready for documents. If the sink answers but does not provide it, it is parked.
  void provide(const Target& family, const std::string& member, const std::stop_token& stop);
  // Whether the target's index may hold documents from before this process.
  bool has_past(const std::string& target);
  bool has_created(const std::string& target);

  // Checks the index of a prepared target again. Throws if it cannot be written to.
  void check(const std::string& target, const std::stop_token& stop);
  // Checks the next few targets in turn, and parks any that cannot be written to.
  void check_next(const std::stop_token& stop);
  // Records the current rules as the only ones of the index, and lifts the guard on its deletes.
  void confirm(const std::string& target, const std::stop_token& stop);

  // Like prepare(), but any failure is an error.
  void create_generation(const Layout& layout, const std::vector<const RoutePlan*>& plans, const std::stop_token& stop);
  // Call it when the target is no longer written to, or has another index now.
  void forget(const std::string& target);

 private:
  enum class Origin { unknown, none, created, found };  // It is `none` in a sink that keeps no indices.

  struct Managed {
    IndexSpec spec;
    Origin origin = Origin::unknown;
    bool is_prepared = false;
    Clock::time_point next_check;
  };

  Managed& want(const Layout& layout, const std::vector<const RoutePlan*>& plans, const std::stop_token& stop);
  void ensure(Managed& managed, const std::stop_token& stop);
  void ensure_or_park(Managed& managed, Binding binding, const std::stop_token& stop);
  std::optional<IndexInfo> find_usable(const std::string& name, const std::stop_token& stop);
  void ensure_family(Managed& managed, const std::stop_token& stop);
  void note_no_indices(Managed& managed);
  void note_other_index(const Target& target, const IndexInfo& index, bool is_ours);
  void note_other_rules(const IndexSpec& spec, const std::vector<const IndexInfo*>& indices);

  const Mode mode_;

  IndexRegistry& registry_;
  Repairs& repairs_;
  Backlogs& backlogs_;
  Members& members_;

  std::mutex mutex_;
  IndexBuilder builder_;
  FamilyBuilder families_;
  std::map<std::string, Managed> managed_;
  std::string last_checked_;
};

}  // namespace tailrace
