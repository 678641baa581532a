#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/wait.hpp"
#include "lib/config/config.hpp"

struct pg_conn;
struct pg_result;

namespace tailrace::postgres {

using Rows = std::vector<std::vector<std::string>>;

// An error from the server that a retry will not fix.
class Refusal : public SetupError {
 public:
  Refusal(std::string sqlstate, const std::string& cause, const std::string& remedy)
      : SetupError{cause, remedy}, sqlstate_{std::move(sqlstate)} {}

  // `code` is a whole SQLSTATE, or the two characters of a class.
  bool is(std::string_view code) const { return sqlstate_.starts_with(code); }

 private:
  std::string sqlstate_;
};

// With these settings, the server prints values in the spelling of a Cell.
inline constexpr std::string_view kSpellingSettings[]{"TimeZone = 'UTC'", "DateStyle = 'ISO'",
                                                      "IntervalStyle = 'postgres'", "bytea_output = 'hex'",
                                                      "extra_float_digits = 3"};

// The time-out for queries that the server should answer at once.
inline constexpr auto kShortTimeout = 5s;

// A libpq connection on which every wait ends at a stop request or a time-out. A call throws Outage, Refusal or
// Stopped. Only after a Refusal can the connection still be used.
class Connection {
 public:
  using OnResult = std::function<void(const pg_result*)>;

  // A connection for replication takes only execute(), command() and the calls for COPY.
  enum class Purpose { queries, replication };
  struct CopyData {
    std::unique_ptr<char, void (*)(void*)> bytes{nullptr, nullptr};
    size_t size = 0;
  };

  Connection(const SourceConfig& source, std::stop_token stop, Purpose purpose = Purpose::queries);

  void set_timeout(std::chrono::milliseconds longest_silence) { timeout_ = longest_silence; }
  int server_version() const;
  bool stores_utf8() const { return server_encoding() == "UTF8"; }
  // If true, text is sent and received as it is stored, and may be invalid UTF-8.
  bool stores_any_bytes() const { return server_encoding() == "SQL_ASCII"; }

  // Runs any number of statements, as one transaction.
  void execute(const std::string& script);
  // Runs one statement, and gives each row as a result of its own.
  void stream(const std::string& sql, const std::vector<std::string>& parameters, const OnResult& on_row);
  // Runs one statement that has few rows, and returns them. NULL becomes an empty string.
  Rows query(const std::string& sql, const std::vector<std::string>& parameters = {});
  // Gives the columns of a statement's result, without running it.
  void describe(const std::string& sql, const OnResult& on_columns);

  // Tests an idle connection with a short time-out, so that a dead one is noticed sooner than by a real query.
  void test_if_idle();
  // Returns whether a notification has come since the last call, waiting at most `longest` for one.
  bool await_notification(Clock::duration longest);

  // Like query(), in the simple protocol.
  Rows command(const std::string& text);
  // These three are for the COPY that a statement has started. Reading gives no bytes if no whole message has come.
  CopyData read_copy(Clock::duration longest);
  void write_copy(std::string_view bytes);
  void end_copy();
  Clock::time_point last_reply() const { return last_reply_; }

 private:
  // Only logs in.
  Connection(const SourceConfig& source, std::stop_token stop, Purpose purpose, std::chrono::milliseconds timeout);

  void connect();
  bool is_behind_pooler();
  bool shares_its_session();
  std::string_view server_encoding() const;
  [[noreturn]] void explain_failed_login() const;
  [[noreturn]] void explain(const pg_result* failure) const;
  void require(int succeeded) const;
  bool wait(short events, Clock::duration longest) const;
  void wait_or_fail(short events) const;
  void flush();
  void collect(const OnResult& on_result);

  const SourceConfig& source_;
  const std::stop_token stop_;
  std::chrono::milliseconds timeout_;
  Clock::time_point last_reply_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
};

}  // namespace tailrace::postgres
