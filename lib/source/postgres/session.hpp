#pragma once

#include <set>

#include "lib/source/database.hpp"
#include "lib/source/postgres/types.hpp"

namespace tailrace::postgres {

// PostgreSQL as a Database. The session is read-only until allow_writes(), so that a user's query cannot write.
class Session : public Database {
 public:
  Session(const SourceConfig& source, const std::stop_token& stop);

  Connection& connection() { return connection_; }
  void allow_writes() { connection_.execute("SET default_transaction_read_only = off"); }

  std::string identity() override;
  std::vector<TableName> list_tables() override;
  std::optional<Table> describe(const TableName& name) override;
  std::vector<Column> describe_query(const std::string& sql) override;
  uint64_t estimate_rows(const TableName& name) override;
  bool enforces_keys(const TableName& name) const override { return !inherited_.contains(name); }

  std::optional<Definition> describe_view(const TableName& name) override;
  std::optional<Definition> describe_function(const TableName& name) override;

  void set_scope(const std::optional<std::string>& scope) override;
  TableName locate(const TableName& written) override;

  // A feed hands over a commit only once a query has seen it, so later ones do too. Only the connection needs a test.
  void await_commits() override { connection_.test_if_idle(); }
  void select(const std::string& sql, const std::function<void(Row)>& on_row) override;
  void set_timeout(std::chrono::milliseconds longest_silence) override { connection_.set_timeout(longest_silence); }

  query::Dialect dialect() const override { return query::Dialect::postgresql; }
  bool compares_rows() const override { return true; }
  std::string quote(std::string_view name) const override { return quote_name(name); }
  std::string relation(const TableName& name) const override { return quote_name(name); }
  std::string selection(const Column& /*column*/, const std::string& reference) const override { return reference; }
  std::optional<std::string> literal(const Column& column, std::string_view text) const override {
    return typed_literal(connection_, column, text);
  }

 private:
  std::vector<Key> keys_of(const std::string& table_oid);

  mutable Connection connection_;
  std::string identity_;
  std::optional<std::string> scope_;
  std::set<TableName> inherited_;  // Tables that others inherit from. Their keys do not cover the others' rows.
};

}  // namespace tailrace::postgres
