#pragma once

#include <functional>
#include <memory>

#include "lib/document/document_plan.hpp"
#include "lib/document/filter.hpp"
#include "lib/document/mapping.hpp"
#include "lib/engine/routing/dependency.hpp"
#include "lib/engine/routing/layout.hpp"
#include "lib/model/change.hpp"
#include "lib/model/job.hpp"
#include "protocol/query/derivation.hpp"

namespace tailrace {

// A join from an outer table to the next one in.
struct Link {
  std::shared_ptr<const Table> table;
  Places outer;
  Places inner;
  Hop hop;
  bool mixes_collations = false;
  std::optional<Filter> filter;  // Of a link table.
};

// An embed bound to its tables.
struct EmbedPlan {
  const Embed* embed;
  std::vector<Link> links;                   // One join to the embedded table, or two through a link table.
  std::shared_ptr<const Table> expressions;  // Null unless the embed has SQL.
  ObjectPlan object;
  Places key;
  std::vector<std::pair<size_t, bool>> order;  // Columns, and whether each descends. The key's columns come last.
  std::vector<EmbedPlan> embeds;

  const Table& table() const { return *links.back().table; }
  // The columns of the embedded table that its objects, their order or their own embeds depend on.
  Places relevant() const;
};

struct WatchPlan {
  const WatchedTable* watch;
  std::shared_ptr<const Table> table;
  std::shared_ptr<const Table> ids;
};

// Columns that a join looks rows up by, and that no index starts with.
struct UnindexedJoin {
  std::string origin;
  TableName table;
  std::vector<std::string> columns;

  std::string text() const;
};

// A route bound to one version of the tables' definitions. Only one thread may use it.
class RoutePlan {
 public:
  // A dump gives one table at a time, so its plans do without embeds, SQL and watches.
  enum class Related { bound, left_out };

  // Throws SetupError, with the config's line, if the rule does not fit the tables.
  RoutePlan(const Route& route, const TableFinder& find, const std::string& timezone, Binding binding,
            Related related = Related::bound);

  const Route& route() const { return route_; }
  const Rule& rule() const { return *route_.rule; }
  const Table& table() const { return *table_; }
  const DocumentPlan& document() const { return document_; }
  const std::vector<EmbedPlan>& embeds() const { return embeds_; }

  // The derived table of the rule's `computed` and `where_sql`. Null if they have no SQL.
  const Table* expressions() const { return expressions_.get(); }
  const std::vector<WatchPlan>& watches() const { return watches_; }
  const std::vector<Dependency>& dependencies() const { return dependencies_; }
  // Of all SQL that documents are made by.
  const std::vector<const Derivation*>& derivations() const { return derivations_; }
  // For Database::set_scope.
  std::optional<std::string> scope() const;
  // Whether a row of the table holds all that its document needs.
  bool is_self_contained() const { return embeds_.empty() && !expressions_; }

  const Places& key() const { return key_; }
  bool is_keyed_by_id() const {
    return !table_->derivation || std::ranges::is_permutation(key_, document_.id_columns());
  }
  // The columns of the id, the routing and the member.
  const Places& address_columns() const { return address_columns_; }
  // The place of a document of which only the id is known.
  const std::string& anywhere() const { return anywhere_; }
  // Whether a row can keep its id and go to another member of a family.
  bool can_move() const { return can_move_; }
  // All columns whose change can matter. They include the key, since a new key can move a row behind a reader's cursor.
  const Places& relevant() const { return relevant_; }

  boost::json::object properties(SinkFlavour flavour, Sizing sizing) const;
  std::vector<UnindexedJoin> unindexed_joins() const;
  // The collations of the embeds' join and order columns. If one changes, the same rows may make other documents.
  std::vector<std::string> collations() const;
  // Warnings about parts of the rule and its embeds that are valid, but probably not intended.
  std::vector<SetupError> doubts() const;

  // The row's address, as views into `scratch`. A row whose id cannot be written gets one made from a digest, and a row
  // that names no member is anywhere().
  Address address_of(Row row, Buffer& scratch) const;

  // Throws BadValue if the row at this address names no member.
  void require_member(Row row, const Address& address) const;
  // Adds the action that stores or rejects the row's document, without embeds or SQL, unless `where` leaves the row
  // out.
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
  struct Binder;

  RoutePlan(const Binder& binder, Related related);

  Route route_;
  std::shared_ptr<const Table> table_;
  std::shared_ptr<const Table> expressions_;
  DocumentPlan document_;
  std::vector<EmbedPlan> embeds_;
  std::vector<WatchPlan> watches_;
  Places key_;
  Places address_columns_;
  Places relevant_;
  std::string anywhere_;
  bool can_move_;
  std::vector<const Derivation*> derivations_;
  std::vector<Dependency> dependencies_;
  std::string update_opening_;
};

}  // namespace tailrace
