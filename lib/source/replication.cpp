#include "lib/source/replication.hpp"

#include <fmt/core.h>

namespace tailrace {

bool Replication::reaches(const std::string& position, Clock::duration longest, const std::stop_token& stop) {
  const auto deadline = Clock::now() + longest;
  bool is_there = false;
  const auto is_over = [&] {
    is_there = has_reached(position);
    return is_there || Clock::now() >= deadline;
  };
  poll_until(is_over, stop);
  return is_there;
}

std::string Replication::describe_lag() {
  const std::string why = obstacle();
  return fmt::format("the replica {} lags behind the source{}, so reads of tables wait for it", address_,
                     why.empty() ? "" : " (" + why + ")");
}

SetupError Replication::missing(const TableName& table) const {
  return fault(fmt::format("lacks the table {}, or hides it from this user", table.text()),
               "replicate the table and GRANT SELECT on it there, or remove source.read_url");
}

SetupError Replication::fault(const std::string& cause, const std::string& remedy) const {
  return {fmt::format("{}, which source.read_url names, {}", address_, cause), remedy};
}

SetupError Replication::stranger(const std::string& evidence) const {
  return fault("is not a replica of the source: " + evidence, "point source.read_url at one, or remove that key");
}

}  // namespace tailrace
