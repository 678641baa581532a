#pragma once

#include "lib/engine/books.hpp"
#include "lib/engine/routing/route_plan.hpp"
#include "lib/sink/elastic/client.hpp"

namespace tailrace {

// Keeps an index behind each target: creates it, adds to its mapping, and notices when it is gone. Thread-safe.
// Calls throw Outage while the sink is away.
class Indices {
 public:
  Indices(const Config& config, Books& books, Health& health) : config_{config}, books_{books}, health_{health} {}

  // Sees to it that the index exists and, if it is ours, maps the fields of these plans, which share a target.
  void prepare(const Layout& layout, const std::vector<const RoutePlan*>& plans, const std::stop_token& stop);
  // Tells this source from another at the same address, such as a shard that another host reaches as localhost.
  void set_server(std::string identity);
  // Whether it was this process that created the target's index.
  bool created(const std::string& target);
  // Looks after the prepared targets until it is stopped. One whose index was deleted or replaced is filled again.
  void guard(const std::stop_token& stop);
  void report_missing(const Target& target);
  // If this process created the target's index, that is refreshed only for a search until resume_refreshes().
  void report_backlog(const Target& target);
  void resume_refreshes();

  std::string next_generation(const std::string& alias, const std::stop_token& stop);
  // Moves the alias to its new generation in one call, and returns the index that it left.
  std::optional<SinkClient::Index> promote(const std::string& generation, const std::stop_token& stop);
  void drop(const std::string& generation, const std::stop_token& stop);

 private:
  struct Wanted {
    Target* target = nullptr;
    bool is_generation = false;
    bool created = false;
    std::vector<const Rule*> rules;
    std::vector<const Rule*> later_rules;  // They name the index too, but no table of theirs has come yet.
    boost::json::object properties;
    boost::json::object least_properties;  // What an existing mapping is judged by.
    bool always_routed = true;
    std::set<std::string> id_prefixes;
    std::set<std::string> warned;
  };

  boost::json::object body_for(const Wanted& wanted, const boost::json::object& properties) const;
  void ensure(Wanted& wanted, const std::stop_token& stop);
  void create(const Wanted& wanted, bool replace_bare_index, const std::stop_token& stop);
  bool is_bare(const SinkClient::Index& index, const std::stop_token& stop);
  void pace_refreshes(const Wanted& wanted, const SinkClient::Index& index, const std::stop_token& stop);
  void set_idle_after(const std::string& index, boost::json::value time, const std::stop_token& stop);
  void extend_mapping(Wanted& wanted, const SinkClient::Index& index, const std::stop_token& stop);
  void enter_as_writer(const Wanted& wanted, boost::json::object& writers);
  std::string free_generation(const std::string& alias, const std::stop_token& stop);

  const Config& config_;
  Books& books_;
  Health& health_;
  Wakeup reports_wakeup_;
  std::mutex reports_mutex_;
  std::set<std::string> reported_;  // For the guard to look at next.
  std::set<std::string> backlogged_;

  std::mutex mutex_;
  SinkClient client_{config_.sink};
  std::optional<SinkFlavour> flavour_;
  std::string server_;
  std::map<std::string, Wanted> wanted_;
  std::set<std::string> idled_;  // Concrete indices that are refreshed only for a search.
};

}  // namespace tailrace
