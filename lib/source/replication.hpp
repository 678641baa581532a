#pragma once

#include <vector>

#include "lib/base/wait.hpp"
#include "lib/config/config.hpp"
#include "protocol/schema.hpp"

namespace tailrace {

// What one session can tell about how its server replicates the source. Each kind of source has one. Its constructor
// throws SetupError unless the server is a replica of that source.
class Replication {
 public:
  // A replica that takes longer than this to reach a position is reported as lagging.
  static constexpr auto kLongestUsualLag = 2s;

  explicit Replication(const SourceConfig& replica) : address_{replica.address()} {}
  virtual ~Replication() = default;

  // Whether queries see every commit up to this position of the source.
  virtual bool has_reached(const std::string& position) = 0;
  // Throws SetupError if the replica is set to leave out the changes to this table.
  virtual void require_replicated(const TableName& /*table*/) {}

  // The same as has_reached(), after waiting for at most `longest`.
  bool reaches(const std::string& position, Clock::duration longest, const std::stop_token& stop);
  // Says that the replica is behind, and why if that is known.
  std::string describe_lag();
  // For a table that the replica lacks, though it has reached a position at which the source has it.
  SetupError missing(const TableName& table) const;
  // The reasons why its rows may differ from the source's.
  const std::vector<SetupError>& doubts() const { return doubts_; }

 protected:
  // Why the replica makes no progress, or an empty string if nothing is known to stop it.
  virtual std::string obstacle() = 0;

  // An error about the replica. `cause` follows its name.
  SetupError fault(const std::string& cause, const std::string& remedy) const;
  SetupError stranger(const std::string& evidence) const;

  std::vector<SetupError> doubts_;

 private:
  const std::string address_;
};

// Runs `work`. Its errors then name the key, because their remedies speak of the source.
auto about_replica(auto&& work) {
  try {
    return work();
  } catch (const SetupError& refusal) {
    throw SetupError{"source.read_url: " + refusal.cause(), refusal.remedy()};
  } catch (const Outage& outage) {
    throw Outage{std::string{"source.read_url: "} + outage.what()};
  }
}

}  // namespace tailrace
