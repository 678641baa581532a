#include "lib/source/odbc/client.hpp"

#include <sqlext.h>
#include <sqlucode.h>

#include <array>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "lib/base/wait.hpp"

namespace tailrace::odbc {
namespace {

using boost::locale::conv::utf_to_utf;
static_assert(sizeof(SQLWCHAR) == sizeof(char16_t));

constexpr size_t kBatchBytes = 512 << 10;
constexpr auto kBatchTime = 1s;
constexpr size_t kChunkBytes = 64 << 10;
constexpr SQLSMALLINT kMostMessages = 4;

// Room for a name or a message, which a driver ends with a NUL.
struct ShortText {
  static constexpr SQLSMALLINT kSize = 1024;

  SQLCHAR* data() { return bytes.data(); }
  std::string text() const { return reinterpret_cast<const char*>(bytes.data()); }

  std::array<SQLCHAR, kSize + 1> bytes{};
};

SQLCHAR* argument(std::string& text) { return text.empty() ? nullptr : reinterpret_cast<SQLCHAR*>(text.data()); }
SQLSMALLINT size_of(const std::string& text) { return text.empty() ? 0 : SQL_NTS; }

}  // namespace

void Client::check(int result, int kind, void* handle) {
  if (SQL_SUCCEEDED(result)) return;
  std::string first_state = "HY000";
  std::string messages;
  for (SQLSMALLINT number = 1; number <= kMostMessages; ++number) {
    ShortText state;
    ShortText message;
    if (!SQL_SUCCEEDED(SQLGetDiagRec(static_cast<SQLSMALLINT>(kind), handle, number, state.data(), nullptr,
                                     message.data(), ShortText::kSize, nullptr)))
      break;
    if (number == 1) first_state = state.text();
    if (messages.find(message.text()) == std::string::npos) messages += (number == 1 ? "" : " ") + message.text();
  }
  // Some drivers report a lost connection as a general error.
  SQLUINTEGER is_dead = SQL_CD_FALSE;
  if (kind == SQL_HANDLE_STMT) SQLGetConnectAttr(connection_, SQL_ATTR_CONNECTION_DEAD, &is_dead, 0, nullptr);
  throw Failure{is_dead == SQL_CD_TRUE ? "08S01" : first_state,
                messages.empty() ? "the driver gives no reason" : messages};
}

void Client::check(int result) { check(result, SQL_HANDLE_STMT, statement_); }

void Client::connect(std::string connection) {
  check(SQLAllocHandle(SQL_HANDLE_ENV, nullptr, &environment_), SQL_HANDLE_ENV, nullptr);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): ODBC passes a number as a pointer.
  auto* const version = reinterpret_cast<SQLPOINTER>(SQL_OV_ODBC3);
  check(SQLSetEnvAttr(environment_, SQL_ATTR_ODBC_VERSION, version, 0), SQL_HANDLE_ENV, environment_);
  check(SQLAllocHandle(SQL_HANDLE_DBC, environment_, &connection_), SQL_HANDLE_ENV, environment_);
  check(SQLDriverConnect(connection_, nullptr, argument(connection), SQL_NTS, nullptr, 0, nullptr, SQL_DRIVER_NOPROMPT),
        SQL_HANDLE_DBC, connection_);
  void* statement = nullptr;
  check(SQLAllocHandle(SQL_HANDLE_STMT, connection_, &statement), SQL_HANDLE_DBC, connection_);
  statement_ = statement;
}

void Client::close() {
  if (void* statement = statement_.exchange(nullptr)) SQLFreeHandle(SQL_HANDLE_STMT, statement);
  if (void* connection = std::exchange(connection_, nullptr)) {
    SQLDisconnect(connection);
    SQLFreeHandle(SQL_HANDLE_DBC, connection);
  }
  if (void* environment = std::exchange(environment_, nullptr)) SQLFreeHandle(SQL_HANDLE_ENV, environment);
}

void Client::cancel() {
  if (void* statement = statement_) SQLCancel(statement);
}

std::vector<std::string> Client::installed(bool data_sources) {
  std::vector<std::string> names;
  ShortText name;
  ShortText details;
  SQLSMALLINT size = 0;
  const auto next = data_sources ? SQLDataSources : SQLDrivers;
  while (SQL_SUCCEEDED(next(environment_, names.empty() ? SQL_FETCH_FIRST : SQL_FETCH_NEXT, name.data(),
                            ShortText::kSize, &size, details.data(), ShortText::kSize, &size)))
    names.push_back(name.text());
  return names;
}

std::string Client::info(int item) {
  ShortText value;
  SQLGetInfo(connection_, static_cast<SQLUSMALLINT>(item), value.data(), ShortText::kSize, nullptr);
  return value.text();
}

void Client::note_result(int result) {
  if (result != SQL_NO_DATA) check(result);
  SQLSMALLINT count = 0;
  check(SQLNumResultCols(statement_, &count));
  is_binary_.clear();
  for (SQLUSMALLINT number = 1; number <= count; ++number) {
    // SQLite's driver gives a wrong type through SQLColAttribute.
    SQLSMALLINT code = 0;
    check(SQLDescribeCol(statement_, number, nullptr, 0, nullptr, &code, nullptr, nullptr, nullptr));
    is_binary_.push_back(code == SQL_BINARY || code == SQL_VARBINARY || code == SQL_LONGVARBINARY);
  }
}

void Client::execute(std::string sql) {
  SQLFreeStmt(statement_, SQL_CLOSE);
  if (!dialect_->takes_utf16) return note_result(SQLExecDirect(statement_, argument(sql), SQL_NTS));
  std::u16string wide = utf_to_utf<char16_t>(sql);
  note_result(SQLExecDirectW(statement_, reinterpret_cast<SQLWCHAR*>(wide.data()), SQL_NTS));
}

void Client::ask(CatalogQuery query) {
  SQLFreeStmt(statement_, SQL_CLOSE);
  const auto call = [&](auto function, auto... more) {
    return function(statement_.load(), argument(query.catalog), size_of(query.catalog), argument(query.schema),
                    size_of(query.schema), argument(query.table), size_of(query.table), more...);
  };
  const auto keys_that_leave = [](void* statement, auto... table) {
    return SQLForeignKeys(statement, nullptr, 0, nullptr, 0, nullptr, 0, table...);
  };
  switch (query.kind) {
    case CatalogQuery::Kind::tables: return note_result(call(SQLTables, nullptr, 0));
    case CatalogQuery::Kind::columns: return note_result(call(SQLColumns, nullptr, 0));
    case CatalogQuery::Kind::primary_key: return note_result(call(SQLPrimaryKeys));
    case CatalogQuery::Kind::indexes: return note_result(call(SQLStatistics, SQL_INDEX_ALL, SQL_QUICK));
    case CatalogQuery::Kind::foreign_keys: return note_result(call(keys_that_leave));
  }
}

std::vector<ReportedColumn> Client::columns() {
  std::vector<ReportedColumn> columns;
  for (size_t place = 0; place < is_binary_.size(); ++place) {
    const auto number = static_cast<SQLUSMALLINT>(place + 1);
    ShortText name;
    ShortText type_name;
    SQLSMALLINT code = 0;
    SQLULEN size = 0;
    SQLSMALLINT digits = 0;
    SQLSMALLINT unused = 0;
    SQLLEN is_unsigned = SQL_FALSE;
    check(SQLDescribeCol(statement_, number, name.data(), ShortText::kSize, &unused, &code, &size, &digits, &unused));
    check(
        SQLColAttribute(statement_, number, SQL_DESC_TYPE_NAME, type_name.data(), ShortText::kSize, &unused, nullptr));
    SQLColAttribute(statement_, number, SQL_DESC_UNSIGNED, nullptr, 0, nullptr, &is_unsigned);
    columns.push_back({name.text(), code, type_name.text() + (is_unsigned == SQL_TRUE ? " unsigned" : ""),
                       static_cast<int64_t>(size), digits});
  }
  return columns;
}

// A long value comes in chunks. Each chunk of text ends in a NUL that is no part of it.
std::optional<std::string> Client::read_value(size_t place) {
  const bool is_wide = dialect_->takes_utf16 && !is_binary_[place];
  const auto form = static_cast<SQLSMALLINT>(is_binary_[place] ? SQL_C_BINARY : is_wide ? SQL_C_WCHAR : SQL_C_CHAR);
  const auto room = static_cast<SQLLEN>(kChunkBytes - (is_binary_[place] ? 0 : is_wide ? sizeof(SQLWCHAR) : 1));
  chunk_.resize(kChunkBytes);
  std::string bytes;
  for (bool has_more = true; has_more;) {
    SQLLEN left = 0;
    const int result =
        SQLGetData(statement_, static_cast<SQLUSMALLINT>(place + 1), form, chunk_.data(), kChunkBytes, &left);
    if (result == SQL_NO_DATA) break;
    check(result);
    if (left == SQL_NULL_DATA) return std::nullopt;
    has_more = left == SQL_NO_TOTAL || left > room;
    bytes.append(chunk_, 0, static_cast<size_t>(has_more ? room : left));
  }
  if (!is_wide) return bytes;
  std::u16string wide(bytes.size() / sizeof(char16_t), u'\0');
  std::memcpy(wide.data(), bytes.data(), wide.size() * sizeof(char16_t));
  return utf_to_utf<char>(wide);
}

Client::Batch Client::fetch() {
  Batch batch{.is_last = is_binary_.empty()};
  const auto deadline = Clock::now() + kBatchTime;
  for (size_t bytes = 0; !batch.is_last && bytes < kBatchBytes && Clock::now() < deadline;) {
    const int result = SQLFetch(statement_);
    batch.is_last = result == SQL_NO_DATA;
    if (batch.is_last) break;
    check(result);
    Values& row = batch.rows.emplace_back();
    for (size_t place = 0; place < is_binary_.size(); ++place) {
      const auto& value = row.emplace_back(read_value(place));
      bytes += sizeof value + (value ? value->size() : 0);
    }
  }
  // An open result may hold locks.
  if (batch.is_last) SQLFreeStmt(statement_, SQL_CLOSE);
  return batch;
}

}  // namespace tailrace::odbc
