#pragma once

#include "lib/source/odbc/connection.hpp"
#include "lib/source/odbc/sql_writer.hpp"

namespace tailrace::odbc {

// A session through an ODBC driver. Tables are described by ODBC's catalog functions, which every driver has.
class Session final : public SqlWriter {
 public:
  // It lists only the schemas that the config's rules name. The config must outlive it.
  Session(const Config& config, const std::stop_token& stop);

  std::string identity() override { return config_.source.address(); }
  Account account() override { return connection_.account(); }

  std::vector<TableName> list_tables() override;
  std::optional<Table> describe(const TableName& name) override;
  std::vector<Column> describe_query(const std::string& sql) override;
  uint64_t estimate_rows(const TableName& name) override;
  bool enforces_keys(const TableName& name) const override { return with_primary_key_.contains(name); }
  std::optional<Definition> describe_view(const TableName& name) override;
  void set_scope(const std::optional<std::string>& scope) override { connection_.expect_row_errors(scope.has_value()); }

  void await_commits() override {}
  void select(const std::string& sql, const std::function<void(Row)>& on_row) override;
  void set_timeout(std::chrono::milliseconds longest_silence) override { connection_.set_timeout(longest_silence); }

 private:
  using Rows = std::vector<std::vector<std::string>>;

  void execute(std::string_view sql);
  Rows ask(CatalogQuery::Kind kind, const TableName& name);
  std::string schema_in(const std::vector<std::string>& row, size_t first = 0) const;
  void add_generated_columns(Table& table);
  void drop_included_columns(const TableName& name, Key& primary_key);
  std::vector<Key> keys_of(const Table& table);
  std::vector<ForeignKey> foreign_keys_of(const TableName& name);
  void add_types_of_casts(const std::string& select, std::vector<ReportedColumn>& columns);

  const Config& config_;
  Connection connection_;
  // Drivers do not tell that a unique index is partial, so only a primary key is trusted.
  std::set<TableName> with_primary_key_;
};

}  // namespace tailrace::odbc
