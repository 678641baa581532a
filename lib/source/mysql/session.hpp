#pragma once

#include <map>

#include "lib/source/database.hpp"
#include "lib/source/mysql/barrier.hpp"
#include "lib/source/mysql/server.hpp"

namespace tailrace::mysql {

// MySQL or MariaDB as a Database. It only ever reads.
class Session : public Database {
 public:
  Session(const SourceConfig& source, const std::stop_token& stop);
  // Throws Outage if it reaches another server.
  Session(const Server& server, const std::stop_token& stop);

  std::string identity() override;
  std::vector<TableName> list_tables() override;
  std::optional<Table> describe(const TableName& name) override;
  std::vector<Column> describe_query(const std::string& sql) override;
  uint64_t estimate_rows(const TableName& name) override;

  std::optional<Definition> describe_view(const TableName& name) override;
  std::optional<Definition> describe_function(const TableName& name) override;

  void set_scope(const std::optional<std::string>& scope) override;
  TableName locate(const TableName& written) override;

  void await_commits() override;
  void select(const std::string& sql, const std::function<void(Row)>& on_row) override;
  void set_timeout(std::chrono::milliseconds longest_silence) override { connection_.set_timeout(longest_silence); }

  query::Dialect dialect() const override { return query::Dialect::mysql; }
  std::string quote(std::string_view name) const override;
  std::string relation(const TableName& name) const override;
  std::string selection(const Column& column, const std::string& reference) const override;
  std::optional<std::string> literal(const Column& column, std::string_view text) const override;
  std::optional<Equality> same_spelling(const Column& column, const std::string& reference,
                                        std::string_view text) const override;
  std::optional<SortKey> sort_key(const Column& column, const std::string& reference, bool is_prefix) const override;
  std::string common_collation(const std::string& from, const std::string& one, const std::string& other) override;

  const SourceConfig& source() const { return source_; }
  Server server() { return {source_, identity()}; }
  bool mariadb() const { return connection_.mariadb(); }
  unsigned version() const { return connection_.version(); }
  Rows query(std::string_view sql);
  // Gives each row by the names of its columns. NULL becomes an empty string.
  std::vector<std::map<std::string, std::string>> query_by_name(std::string_view sql);
  // Returns a global variable, or an empty string if the server has none of that name.
  std::string variable(std::string_view name);
  // Converts a name to lower case as the server does when it ignores the case of names.
  TableName in_lower_case(const TableName& name);
  // The result of SHOW MASTER STATUS: the file and offset of the binlog's end, and its filters.
  Rows binlog_status();

 private:
  std::optional<std::string> catalog_entry(const TableName& name, std::string_view column);
  void run_select(const std::string& sql, const std::function<void(Row)>& on_row);
  // Returns false if the buffer cannot grow, or is already as large as any row can need.
  bool grow_sort_buffer();
  [[noreturn]] void explain(const ServerError& refusal) const;

  const SourceConfig& source_;
  const std::stop_token stop_;
  Connection connection_;
  std::string identity_;
  std::optional<Barrier> barrier_;
  bool runs_user_sql_ = false;
  std::optional<std::string> default_database_;  // Set once the session is prepared for a user's SQL.
  std::optional<bool> folds_names_;
};

}  // namespace tailrace::mysql
