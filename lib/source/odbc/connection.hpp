#pragma once

#include "lib/base/wait.hpp"
#include "lib/source/odbc/client.hpp"

namespace tailrace::odbc {

// A Client whose calls end at a time-out or a stop request, and throw Outage, SetupError or Stopped with no secret in
// the message. A driver cannot be made to return, so each call runs on a thread that can be left behind.
class Connection {
 public:
  Connection(const SourceConfig& source, std::stop_token stop);
  Connection(const Connection&) = delete;
  ~Connection();

  void set_timeout(Clock::duration longest_silence) { timeout_ = longest_silence; }
  void use_dialect(const Dialect& dialect) { client_->use_dialect(dialect); }
  // Whether a failure on a value is a RowError.
  void expect_row_errors(bool expected) { expects_row_errors_ = expected; }

  std::string product();
  Account account();
  void select(const std::string& sql, const std::function<void(const Values&)>& on_row);
  std::vector<ReportedColumn> columns_of(const std::string& sql);
  // NULL is an empty text here.
  std::vector<std::vector<std::string>> ask(const CatalogQuery& query);

 private:
  // `work` may outlive its caller, so it must own all that it uses.
  template <typename Work>
  auto call(Work work);
  void read_result(const std::function<void(Client&)>& start, const std::function<void(const Values&)>& on_row);
  std::string without_secrets(std::string message) const;
  [[noreturn]] void explain_login(const Failure& failure);
  [[noreturn]] void explain(const Failure& failure) const;

  const SourceConfig& source_;
  std::stop_token stop_;
  std::vector<std::string> secrets_;
  std::shared_ptr<Client> client_ = std::make_shared<Client>();
  Clock::duration timeout_ = 25s;
  bool is_abandoned_ = false;
  bool expects_row_errors_ = false;
};

}  // namespace tailrace::odbc
