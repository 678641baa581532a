#pragma once

#include "lib/source/odbc/dialect.hpp"

namespace tailrace::odbc {

// The half of a Database that writes SQL. It needs only the dialect's table, and no connection.
class SqlWriter : public Database {
 public:
  query::Dialect dialect() const override { return dialect_->tokens; }
  Syntax syntax() const override { return dialect_->syntax; }
  std::string quote(std::string_view name) const override;
  std::string relation(const TableName& name) const override;
  std::string selection(const Column& column, const std::string& reference) const override;
  std::optional<std::string> literal(const Column& column, std::string_view text) const override;
  std::optional<Equality> same_spelling(const Column& column, const std::string& reference,
                                        std::string_view text) const override;
  bool is_sure_to_find(const Column& column, std::string_view text) const override;
  std::optional<SortKey> sort_key(const Column& column, const std::string& reference, bool is_prefix) const override;

 protected:
  // The schema that a rule's `database` stands for.
  const std::string& schema_of(const std::string& database) const;
  // A SELECT with the columns of this one, and no row.
  std::string without_rows(const std::string& select) const;

  const Dialect* dialect_ = nullptr;
  std::string own_schema_;  // Empty if the server has no schemas, or does not tell.

 private:
  std::optional<std::string> constant(Type type, std::string_view text) const;
  std::optional<std::string> text_constant(std::string_view text) const;
  std::optional<std::string> moment_constant(Type type, std::string_view text) const;
  bool is_finer_than_a_cell(const Column& column) const;
};

}  // namespace tailrace::odbc
