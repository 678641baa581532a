#include "lib/source/odbc/connection.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sqlext.h>

#include <future>

#include "lib/base/text.hpp"
#include "lib/config/odbc_source.hpp"

namespace tailrace::odbc {
namespace {

// How long a driver gets to cancel a query, or to say goodbye.
constexpr auto kGrace = 2s;
constexpr auto kStopCheckEvery = 50ms;

template <typename Work>
auto start_thread(std::shared_ptr<Client> client, Work work) {
  std::packaged_task<std::invoke_result_t<Work, Client&>(Client&)> task{std::move(work)};
  auto result = task.get_future();
  std::thread{[client = std::move(client), task = std::move(task)]() mutable { task(*client); }}.detach();
  return result;
}

std::string connection_string(const SourceConfig& source, const std::string& password) {
  std::string text = source.connection;
  const std::string driver = lower_case(config::attribute_of(text, "driver"));
  // SQLite's driver would create a missing file, which has no tables.
  if (driver.find("sqlite") != std::string::npos && config::attribute_of(text, "nocreat").empty()) text += ";NoCreat=1";
  if (!source.user.empty()) text += config::as_attribute("UID", source.user);
  if (!password.empty()) text += config::as_attribute("PWD", password);
  return text;
}

bool has_state(const Failure& failure, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return failure.state.starts_with(prefix); });
}

}  // namespace

template <typename Work>
auto Connection::call(Work work) {
  if (is_abandoned_) throw Outage{fmt::format("the connection to {} was given up", source_.address())};
  throw_if_stopped(stop_);
  auto result = start_thread(client_, std::move(work));
  for (const auto deadline = Clock::now() + timeout_; result.wait_for(kStopCheckEvery) != std::future_status::ready;) {
    if (!stop_.stop_requested() && Clock::now() < deadline) continue;
    is_abandoned_ = true;
    start_thread(client_, [](Client& client) { client.cancel(); });
    result.wait_for(kGrace);
    throw_if_stopped(stop_);
    throw Outage{fmt::format("{} was silent for {:.0f} s", source_.address(), in_seconds(timeout_))};
  }
  return result.get();
}

Connection::Connection(const SourceConfig& source, std::stop_token stop) : source_{source}, stop_{std::move(stop)} {
  const std::string text = connection_string(source, source.current_password(stop_));
  secrets_ = config::secrets_in(text);
  std::ranges::sort(secrets_, std::greater{}, [](const std::string& secret) { return secret.size(); });
  try {
    call([text](Client& client) { client.connect(text); });
  } catch (const Failure& failure) {
    explain_login(failure);
  }
}

// An abandoned client closes itself when its last call returns.
Connection::~Connection() {
  try {
    if (!is_abandoned_) start_thread(std::move(client_), [](Client& client) { client.close(); }).wait_for(kGrace);
  } catch (const std::system_error&) {
    // There was no thread to be had, so the client has been closed on this one.
  }
}

std::string Connection::without_secrets(std::string message) const {
  constexpr std::string_view kMask = "***";
  for (const std::string& secret : secrets_) {
    for (size_t at = 0; (at = message.find(secret, at)) != std::string::npos; at += kMask.size())
      message.replace(at, secret.size(), kMask);
  }
  message = printable(message);
  return message.erase(message.find_last_not_of(" .;") + 1);
}

void Connection::explain_login(const Failure& failure) {
  // These drivers give a refused login the same state as a server that is down.
  static const RE2 refusal{R"(authentication failed|no password supplied|does not exist|pg_hba|\[SQLite\])"};
  const std::string cause = fmt::format("cannot connect to {}: {}", source_.address(), without_secrets(failure.what()));
  if (has_state(failure, {"IM002", "IM003"}) ||
      std::string_view{failure.what()}.find("Can't open lib") != std::string::npos) {
    const bool by_name = config::attribute_of(source_.connection, "driver").empty();
    const auto names = call([by_name](Client& client) { return client.installed(by_name); });
    const std::string kind = by_name ? "data sources" : "drivers";
    throw SetupError{cause, names.empty() ? fmt::format("no ODBC {} are installed, so install one", kind)
                                          : fmt::format("install it, or name one of the installed {}: {}", kind,
                                                        fmt::join(names, ", "))};
  }
  if (has_state(failure, {"28", "IM", "3D", "42"}) || RE2::PartialMatch(failure.what(), refusal))
    throw SetupError{cause, "correct source.url, the user or the password"};
  throw Outage{cause};
}

void Connection::explain(const Failure& failure) const {
  const std::string cause = fmt::format("{} (SQLSTATE {})", without_secrets(failure.what()), printable(failure.state));
  // These are a lost connection, a time-out, a deadlock, a lack of resources, and a query that someone else ended.
  if (has_state(failure, {"08", "HYT", "40", "53", "57", "70100", "HY008"}) ||
      cause.find("database is locked") != std::string::npos)
    throw Outage{cause};
  if (expects_row_errors_ && has_state(failure, {"21", "22", "P0"}))
    throw RowError{cause, "correct the SQL or the row"};
  throw SetupError{cause, "check the SQL, the user's grants and source.dialect"};
}

std::string Connection::product() {
  return call([](Client& client) { return client.info(SQL_DBMS_NAME); });
}

Account Connection::account() {
  return call([](Client& client) {
    return Account{client.info(SQL_USER_NAME), client.info(SQL_DBMS_NAME) + " " + client.info(SQL_DBMS_VER)};
  });
}

void Connection::read_result(const std::function<void(Client&)>& start,
                             const std::function<void(const Values&)>& on_row) try {
  auto batch = call([start](Client& client) {
    start(client);
    return client.fetch();
  });
  while (true) {
    for (const Values& row : batch.rows) on_row(row);
    if (batch.is_last) return;
    batch = call([](Client& client) { return client.fetch(); });
  }
} catch (const Failure& failure) {
  explain(failure);
}

void Connection::select(const std::string& sql, const std::function<void(const Values&)>& on_row) {
  read_result([sql](Client& client) { client.execute(sql); }, on_row);
}

std::vector<ReportedColumn> Connection::columns_of(const std::string& sql) try {
  return call([sql](Client& client) {
    client.execute(sql);
    auto columns = client.columns();
    client.fetch();
    return columns;
  });
} catch (const Failure& failure) {
  explain(failure);
}

std::vector<std::vector<std::string>> Connection::ask(const CatalogQuery& query) {
  std::vector<std::vector<std::string>> rows;
  read_result([query](Client& client) { client.ask(query); },
              [&](const Values& values) {
                auto& row = rows.emplace_back();
                for (const auto& value : values) row.push_back(value.value_or(""));
              });
  return rows;
}

}  // namespace tailrace::odbc
