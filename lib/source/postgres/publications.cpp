#include "lib/source/postgres/publications.hpp"

#include <fmt/core.h>

namespace tailrace::postgres {

std::optional<SetupError> publication_hazard(Connection& connection) {
  const Rows rows = connection.query(
      "SELECT string_agg(quote_ident(pubname), ', ' ORDER BY pubname) FROM pg_publication WHERE puballtables OR "
      "pubname IN (SELECT pubname FROM pg_publication_tables WHERE schemaname = 'tailrace')");
  if (rows.at(0).at(0).empty()) return std::nullopt;
  return SetupError{fmt::format("the publication {} takes in tailrace.queue and tailrace.reader, and a subscriber "
                                "that lacks these tables stops at their first change",
                                rows[0][0]),
                    "publish a list of tables or schemas instead, or create the two tables on each subscriber"};
}

std::optional<SetupError> publication_problem(Connection& connection) {
  const Rows rows = connection.query(
      "SELECT quote_ident(pubname) FROM pg_publication JOIN pg_publication_tables USING (pubname) "
      "JOIN pg_class c ON c.relnamespace = to_regnamespace('tailrace') AND c.relname = tablename "
      "WHERE schemaname = 'tailrace' AND tablename = 'reader' AND pubupdate AND c.relreplident <> 'f'");
  if (rows.empty()) return std::nullopt;
  return SetupError{
      fmt::format("tailrace.reader cannot be updated, as it is in the publication {} and has no replica identity",
                  rows[0].at(0)),
      "run `tailrace triggers install --force`"};
}

}  // namespace tailrace::postgres
