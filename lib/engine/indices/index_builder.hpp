#pragma once

#include "lib/engine/indices/index_registry.hpp"
#include "lib/engine/indices/index_spec.hpp"

namespace tailrace {

// Creates single indices as a spec asks, adds to their mappings, and keeps this state's entry in their _meta. Only one
// thread at a time may use it.
class IndexBuilder {
 public:
  IndexBuilder(std::string source_address, std::unique_ptr<IndexClient> client, IndexRegistry& registry, Health& health)
      : source_address_{std::move(source_address)}, client_{std::move(client)}, registry_{registry}, health_{health} {}

  IndexClient& client() { return *client_; }
  SinkFlavour flavour(const std::stop_token& stop);
  void set_server(std::string identity) { server_ = std::move(identity); }

  // Returns this state's name among these writers of an index, and stores it if it is new.
  std::string name_writer(const IndexSpec& spec, const boost::json::object& writers);

  // Fills in the body and the origin of `index`. Returns nothing if the sink keeps no indices.
  std::optional<IndexInfo> create(const IndexSpec& spec, NewIndex index, const std::stop_token& stop);
  // Warns, once each, of the ways in which the mapping cannot be made to fit.
  void extend_mapping(const IndexSpec& spec, const IndexInfo& index, const std::stop_token& stop);
  // Records the spec's rules as the only ones that this state writes the index with.
  void confirm(const IndexSpec& spec, const IndexInfo& index, const std::stop_token& stop);
  // If an alias is gone, a delete with a version makes the sink create an empty index under its name.
  bool is_leftover(const IndexInfo& index, const std::stop_token& stop);
  void forget(const std::string& target) { warned_.erase(target); }

 private:
  boost::json::object& enter_as_writer(const IndexSpec& spec, boost::json::object& meta);

  const std::string source_address_;
  const std::unique_ptr<IndexClient> client_;
  IndexRegistry& registry_;
  Health& health_;
  std::optional<SinkFlavour> flavour_;
  std::string server_;
  std::map<std::string, std::set<std::string>> warned_;  // By target.
};

// The state records the rules that it last wrote with, but it may be an old copy, or have been lost. So the rules in
// the index's _meta count too.
bool was_written_under_other_rules(const IndexInfo& index, const IndexSpec& spec, const IndexState& state);

}  // namespace tailrace
