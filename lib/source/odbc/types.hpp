#pragma once

#include "lib/source/odbc/dialect.hpp"

namespace tailrace::odbc {

// A column as a driver reports it.
struct ReportedColumn {
  std::string name;
  int code = 0;  // Such as SQL_VARCHAR.
  std::string type_name;
  int64_t size = 0;
  int64_t digits = 0;
};

// A type goes by its name where the dialect knows that, and otherwise by ODBC's code. For a time, `length` is the
// number of fraction digits that the server keeps.
Column column_of(const Dialect& dialect, const ReportedColumn& reported);

// Where the server folds names to upper case, ORDERS is known as orders, and "orders" as ORDERS. Mixed case stays.
// The same call turns a name back.
std::string swap_case(const Dialect& dialect, std::string_view name);

}  // namespace tailrace::odbc
