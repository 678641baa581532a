#pragma once

#include <functional>
#include <memory>

#include "lib/document/document_plan.hpp"
#include "lib/document/mapping.hpp"
#include "lib/engine/routing/layout.hpp"
#include "lib/model/change.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

// It is the same for two columns whose text compares alike.
std::string collation_of(const Column& column);

// A join from an outer table to the next one in.
struct Link {
  std::shared_ptr<const Table> table;
  Places outer;
  Places inner;
  Hop hop;
  bool mixes_collations = false;
};

// An embed bound to its tables.
struct EmbedPlan {
  const Embed* embed;
  std::vector<Link> links;  // To the embedded table, or first to a link table.
  ObjectPlan object;
  Places key;
  std::vector<std::pair<size_t, bool>> order;  // Places and whether they descend. It ends with the key.
  std::vector<EmbedPlan> embeds;

  const Table& table() const { return *links.back().table; }
  // The columns of the embedded table that its objects, their order or their own embeds depend on.
  Places relevant() const;
};

// Columns that an embed looks rows up by, and that no index starts with.
struct UnindexedJoin {
  std::string origin;
  TableName table;
  std::vector<std::string> columns;

  std::string text() const;
};

// A route bound to the tables as they are at one time. It serves one thread.
class RoutePlan {
 public:
  // A dump gives one table at a time, so its plans do without the embeds.
  enum class Embeds { bound, left_out };

  // Throws SetupError, with the config's line, where the rule does not fit the tables.
  RoutePlan(Route route, const TableFinder& find, const std::string& timezone, Binding binding,
            Embeds embeds = Embeds::bound);

  const Route& route() const { return route_; }
  const Rule& rule() const { return *route_.rule; }
  const Table& table() const { return *table_; }
  const DocumentPlan& document() const { return document_; }
  const std::vector<EmbedPlan>& embeds() const { return embeds_; }

  const Places& key() const { return key_; }
  // Those of the id and the routing.
  const Places& address_columns() const { return address_columns_; }
  // All whose change can matter. The key is among them, as a change of it moves a row behind a reader's cursor.
  const Places& relevant() const { return relevant_; }

  boost::json::object properties(SinkFlavour flavour, Sizing sizing) const;
  std::vector<UnindexedJoin> unindexed_joins() const;
  // Those of the columns that embeds are joined and ordered by. With another, the same rows may make other documents.
  std::vector<std::string> collations() const;
  // What is valid in the rule and its embeds, but probably not meant.
  std::vector<SetupError> doubts() const;

  // The row's id and routing, as views into `scratch`. A row whose id cannot be written gets one made from a digest.
  Address address_of(Row row, Buffer& scratch) const;

  // Adds the action that stores or rejects the row's document, without embeds, unless `where` leaves the row out.
  void put_row(Row row, Buffer& scratch, Actions& actions) const;

  // Adds the action that stores a document, which `write(Buffer&)` appends.
  template <typename Write>
  void put(const Address& address, Actions& actions, Write&& write) const {
    if (!rule().write_updates) return actions.put(Verb::index, address, rule().pipeline, write);
    actions.put(Verb::update, address, {}, [&](Buffer& out) {
      out.append(update_opening_);
      write(out);
      out.append("}}}");
    });
  }

 private:
  Route route_;
  std::shared_ptr<const Table> table_;
  DocumentPlan document_;
  std::vector<EmbedPlan> embeds_;
  Places key_;
  Places address_columns_;
  Places relevant_;
  std::string update_opening_;
};

}  // namespace tailrace
