#include "lib/source/database.hpp"

#include <fmt/core.h>

#include "lib/base/errors.hpp"

namespace tailrace {

Account Database::account() {
  Account account;
  select("SELECT CURRENT_USER, version()", [&](Row row) {
    account = {std::string{row[0].text}, std::string{row[1].text}};
  });
  return account;
}

void require_same_server(std::string_view followed, std::string_view reached) {
  if (reached == followed) return;
  throw Outage{
      fmt::format("source.url led to another server ({}) than the one whose changes are followed ({}); unless it is "
                  "failing over, point it at one server, and not at a load balancer",
                  reached, followed)};
}

}  // namespace tailrace
