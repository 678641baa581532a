// The part of Connection that only replication uses.
#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include "lib/source/postgres/connection.hpp"

namespace tailrace::postgres {

Rows Connection::command(const std::string& text) {
  Rows rows;
  require(PQsendQuery(connection_.get(), text.c_str()));
  collect([&](const PGresult* result) {
    for (int at = 0; at < PQntuples(result); ++at) {
      auto& row = rows.emplace_back();
      for (int place = 0; place < PQnfields(result); ++place) row.emplace_back(PQgetvalue(result, at, place));
    }
  });
  return rows;
}

Connection::CopyData Connection::read_copy(Clock::duration longest) {
  for (bool has_waited = false;; has_waited = true) {
    char* bytes = nullptr;
    const int size = PQgetCopyData(connection_.get(), &bytes, 1);
    if (size > 0) return {{bytes, PQfreemem}, static_cast<size_t>(size)};
    require(size != -2);
    if (size == -1) {
      collect([](const PGresult*) {});
      throw Outage{fmt::format("{} ended the stream of changes", source_.address())};
    }
    if (has_waited || (longest > 0s && !wait(POLLIN, longest))) return {};
    require(PQconsumeInput(connection_.get()));
    // A large message arrives in many parts, and each is a sign of life.
    if (longest > 0s) last_reply_ = Clock::now();
  }
}

void Connection::write_copy(std::string_view bytes) {
  require(PQputCopyData(connection_.get(), bytes.data(), static_cast<int>(bytes.size())) == 1);
  flush();
}

void Connection::end_copy() {
  require(PQputCopyEnd(connection_.get(), nullptr) == 1);
  flush();
  for (int size = 0; size != -1;) {
    char* bytes = nullptr;
    size = PQgetCopyData(connection_.get(), &bytes, 1);
    PQfreemem(bytes);
    require(size != -2);
    if (size != 0) continue;
    wait_or_fail(POLLIN);
    require(PQconsumeInput(connection_.get()));
  }
  collect([](const PGresult*) {});
}

}  // namespace tailrace::postgres
