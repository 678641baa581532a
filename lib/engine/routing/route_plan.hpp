#pragma once

#include <functional>
#include <memory>

#include "lib/document/document_plan.hpp"
#include "lib/document/mapping.hpp"
#include "lib/engine/routing/layout.hpp"
#include "lib/model/change.hpp"
#include "lib/model/job.hpp"

namespace tailrace {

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
  std::vector<Link> links;  // One join to the embedded table, or two through a link table.
  ObjectPlan object;
  Places key;
  std::vector<std::pair<size_t, bool>> order;  // Columns, and whether each descends. The key's columns come last.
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

// A route bound to one version of the tables' definitions. Only one thread may use it.
class RoutePlan {
 public:
  // A dump gives one table at a time, so its plans do without the embeds.
  enum class Embeds { bound, left_out };

  // Throws SetupError, with the config's line, if the rule does not fit the tables.
  RoutePlan(Route route, const TableFinder& find, const std::string& timezone, Binding binding,
            Embeds embeds = Embeds::bound);

  const Route& route() const { return route_; }
  const Rule& rule() const { return *route_.rule; }
  const Table& table() const { return *table_; }
  const DocumentPlan& document() const { return document_; }
  const std::vector<EmbedPlan>& embeds() const { return embeds_; }

  const Places& key() const { return key_; }
  // The columns of the id and the routing.
  const Places& address_columns() const { return address_columns_; }
  // All columns whose change can matter. They include the key, since a new key can move a row behind a reader's cursor.
  const Places& relevant() const { return relevant_; }

  boost::json::object properties(SinkFlavour flavour, Sizing sizing) const;
  std::vector<UnindexedJoin> unindexed_joins() const;
  // The collations of the embeds' join and order columns. If one changes, the same rows may make other documents.
  std::vector<std::string> collations() const;
  // Warnings about parts of the rule and its embeds that are valid, but probably not intended.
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
