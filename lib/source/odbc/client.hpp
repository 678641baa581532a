#pragma once

#include <atomic>

#include "lib/source/odbc/types.hpp"

namespace tailrace::odbc {

// An error of the driver or its manager. The message may hold a password.
struct Failure : std::runtime_error {
  Failure(std::string sql_state, const std::string& message)
      : std::runtime_error{message}, state{std::move(sql_state)} {}

  std::string state;
};

using Values = std::vector<std::optional<std::string>>;

// A question to the driver's catalog. An empty schema or table stands for any.
struct CatalogQuery {
  enum class Kind { tables, columns, primary_key, indexes, foreign_keys };

  Kind kind;
  std::string catalog;
  std::string schema;
  std::string table;
};

// ODBC's calls for one connection with one statement. Any of them may block for ever, and throws Failure.
class Client {
 public:
  struct Batch {
    std::vector<Values> rows;
    bool is_last = false;
  };

  Client() = default;
  Client(const Client&) = delete;
  ~Client() { close(); }

  void connect(std::string connection);
  void close();
  // Call it before the first statement.
  void use_dialect(const Dialect& dialect) { dialect_ = &dialect; }
  // The names in odbcinst.ini, or in odbc.ini.
  std::vector<std::string> installed(bool data_sources);
  std::string info(int item);

  void execute(std::string sql);
  void ask(CatalogQuery query);
  std::vector<ReportedColumn> columns();
  // The next rows of the result, as many as fit a small budget of bytes and time.
  Batch fetch();
  // Another thread may call this one, while a call blocks.
  void cancel();

 private:
  void check(int result, int kind, void* handle);
  void check(int result);
  void note_result(int result);
  std::optional<std::string> read_value(size_t place);

  void* environment_ = nullptr;
  void* connection_ = nullptr;
  std::atomic<void*> statement_ = nullptr;
  const Dialect* dialect_ = nullptr;
  std::vector<bool> is_binary_;  // For each column of the result.
  std::string chunk_;
};

}  // namespace tailrace::odbc
