#pragma once

#include "lib/source/mysql/look_ahead.hpp"
#include "lib/source/mysql/start.hpp"
#include "lib/source/receiver.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::mysql {

// Keeps the definitions of the tables that matter, as of the stream's position in the log.
//
// It applies the DDL that it understands. After any other DDL it takes today's definition of the table, which is known
// to be right only from the present end of the log. Until the stream gets there, the table is *unresolved*: its rows
// are skipped, and a reconcile makes up for them. So a gap in the DDL parser costs time, but never gives a wrong value.
//
// A derived table has no rows to decode, so it always has today's definition, and DDL on what it reads reconciles it.
class SchemaHistory {
 public:
  // Reads today's definitions. A table that `stored` lacks is unresolved, until a look ahead in the background has
  // shown that the log has no DDL for it after `start`. Finish that before the stream is read.
  SchemaHistory(Session& session, Receiver& receiver, const Catalog& stored, const DumpStart& start,
                const std::stop_token& stop);
  bool is_looking_ahead() const { return look_ahead_.has_value(); }
  void finish_looking_ahead();

  const Catalog& today() const { return today_; }
  // The definitions that a checkpoint at this position may hold: all but the unresolved ones.
  const std::shared_ptr<const Catalog>& trusted() const { return trusted_; }

  // Rises whenever the receivers and tables that were handed out become invalid.
  uint64_t version() const { return version_; }

  bool matters(const TableName& name) const;
  // Returns null if the table is unresolved or unknown.
  TableReceiver* readable(const TableName& name);

  // The stream has reached this transaction boundary.
  void pass(const Position& position) {
    if (next_resolved_ && position >= *next_resolved_) resolve(position);
  }
  // Call it for each transaction. Any of them may change a view whose definition is hidden.
  void begin_transaction();
  // The effects of a statement on tables that matter.
  sql::Effects effects_of(const binlog::Statement& statement) const;
  void follow(const sql::Effect& effect, const Position& position);
  // Call it when rows of the table are skipped. If the reason is that its TABLE_MAP contradicts its definition,
  // `misfit` says how.
  void skip_rows(const TableName& name, const std::string& misfit, const binlog::Group& group);

 private:
  struct Unresolved {
    Position reflected;  // The definition includes all DDL before this position.
    Position until;
    bool ddl_made_up_for = false;
    bool rows_made_up_for = false;
    bool has_ddl_ahead = false;
  };

  TableName as_stored(const TableName& name) const;
  sql::Effects parse(const binlog::Statement& statement) const;
  void note_ddl_ahead(const binlog::Statement& statement);
  void alter(const sql::Altered& altered, const Position& position);
  void replace(const std::vector<TableName>& names, const std::string& reason, const Position& position);
  void suspect_children(const std::set<TableName>& children, const std::string& reason);
  void suspect_derived(const Catalog& before, const TableName& altered, const sql::AlterResult& result);
  void describe_again(std::set<TableName> names);
  void resolve(const Position& position);
  void rebuild();
  void redefine();

  Receiver& receiver_;
  const Server server_;
  const std::stop_token stop_;
  sql::Context context_;
  bool folds_names_ = false;
  Catalog today_;
  Catalog tables_;
  std::map<TableName, Unresolved> unresolved_;
  std::optional<Position> next_resolved_;
  std::set<TableName> named_;        // All that rules and foreign keys name, whether it exists or not.
  std::set<TableName> undecodable_;  // Tables whose rows do not fit even today's definition.
  std::vector<TableName> opaque_;    // Derived tables that may read any table.
  std::shared_ptr<const Catalog> trusted_;

  uint64_t version_ = 0;
  std::optional<LookAhead> look_ahead_;  // It is last, because its thread uses the other members.
};

}  // namespace tailrace::mysql
