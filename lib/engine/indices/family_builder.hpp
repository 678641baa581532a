#pragma once

#include "lib/engine/delivery/members.hpp"
#include "lib/engine/indices/index_builder.hpp"
#include "lib/engine/indices/repairs.hpp"
#include "lib/engine/indices/roster.hpp"

namespace tailrace {

// Creates the members of families, and notices when one has vanished or was replaced. Only one thread at a time may use
// it.
class FamilyBuilder {
 public:
  FamilyBuilder(IndexBuilder& builder, Members& members, IndexRegistry& registry, Repairs& repairs)
      : builder_{builder}, members_{members}, registry_{registry}, repairs_{repairs} {}

  // The result always names a generation. It is nothing if the sink keeps no indices.
  std::optional<Roster> read_roster(const IndexSpec& spec, const std::stop_token& stop);
  // Records the members, and queues a reconcile if one that the state knew is gone or is another index.
  void take_roster(const IndexSpec& spec, const std::optional<Roster>& roster);
  // See IndexBuilder::confirm().
  void confirm(const IndexSpec& spec, const std::stop_token& stop);
  // Makes the member ready for documents, or refuses it if its name is taken.
  void provide(const IndexSpec& spec, const std::string& member, const std::stop_token& stop);

 private:
  std::optional<IndexInfo> find_own(const IndexSpec& spec, const std::string& member, const std::stop_token& stop);

  IndexBuilder& builder_;
  Members& members_;
  IndexRegistry& registry_;
  Repairs& repairs_;
  std::map<std::string, std::map<std::string, std::string>> concretes_;  // By generation and member.
};

}  // namespace tailrace
