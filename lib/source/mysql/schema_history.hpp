#pragma once

#include "lib/source/mysql/start.hpp"
#include "lib/source/receiver.hpp"
#include "protocol/sql/statement.hpp"

namespace tailrace::mysql {

// The tables that matter, as they are at the stream's place in the log.
//
// It applies the DDL that it understands. For any other it takes today's definition of the table, which is known to
// hold only from the present end of the log. Until the stream gets there the table is unresolved: its rows are skipped,
// and a reconcile makes up for them. So a gap in the DDL parser costs time, and never gives a wrong value.
class SchemaHistory {
 public:
  // Surveys the source. Where `stored` lacks a table, it looks ahead from the start for DDL before it trusts today's.
  SchemaHistory(Session& session, Receiver& receiver, const Catalog& stored, const DumpStart& start,
                const std::stop_token& stop);

  const Catalog& today() const { return today_; }
  // Those that a checkpoint here may hold.
  const std::shared_ptr<const Catalog>& trusted() const { return trusted_; }

  // Rises whenever receivers and tables that were handed out become void.
  uint64_t version() const { return version_; }

  bool matters(const TableName& name) const;
  // Null where the table is unresolved or unknown.
  TableReceiver* readable(const TableName& name);

  // The stream has reached this transaction boundary.
  void pass(const Position& position) {
    if (next_resolved_ && position >= *next_resolved_) resolve(position);
  }
  // The effects of a statement on tables that matter.
  sql::Effects effects_of(const binlog::Statement& statement) const;
  void follow(const sql::Effect& effect, const Position& position);
  // Rows of the table go by undecoded. `misfit` is how its TABLE_MAP contradicts its schema, if that is why.
  void skip_rows(const TableName& name, const std::string& misfit, const binlog::Group& group);

 private:
  struct Unresolved {
    Position reflected;  // DDL before here is in the definition.
    Position until;
    bool ddl_made_up_for = false;
    bool rows_made_up_for = false;
  };

  TableName as_stored(const TableName& name) const;
  sql::Effects parse(const binlog::Statement& statement) const;
  std::set<TableName> look_ahead(const DumpStart& start, const Position& end);
  void alter(const sql::Altered& altered, const Position& position);
  void replace(const std::vector<TableName>& names, const std::string& reason, const Position& position);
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
  std::set<TableName> named_;        // By embeds and foreign keys, whether they exist or not.
  std::set<TableName> undecodable_;  // Even today's definition does not fit their rows.
  std::shared_ptr<const Catalog> trusted_;

  uint64_t version_ = 0;
};

}  // namespace tailrace::mysql
