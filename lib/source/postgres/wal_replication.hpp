#pragma once

#include "lib/source/postgres/session.hpp"
#include "lib/source/replication.hpp"

namespace tailrace::postgres {

// A hot standby. A position is a place in the write-ahead log.
class WalReplication final : public Replication {
 public:
  using Session = postgres::Session;

  // Covers every commit so far.
  static std::string position_of(Session& source);

  WalReplication(const SourceConfig& config, Session& standby, Session& source, const std::stop_token& stop);

  bool has_reached(const std::string& position) override;

 private:
  std::string obstacle() override;
  bool is_on_timeline();

  Connection& standby_;
  uint64_t timeline_ = 0;  // The source's.
  bool was_on_timeline_ = false;
};

}  // namespace tailrace::postgres
