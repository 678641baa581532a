#pragma once

#include "lib/engine/intake.hpp"
#include "lib/source/postgres/session.hpp"

namespace tailrace::postgres {

// Keeps up with the tables' definitions. DDL fires no trigger, so it compares signatures from the server's catalogs.
class Definitions {
 public:
  // `tenure` is the queue's. Unless `was_open`, whatever does not fit the rules is a SetupError.
  Definitions(Session& session, Intake& intake, std::string tenure, bool was_open, const std::stop_token& stop);

  // Enlists new tables, reconciles those whose rows may have changed unseen, and publishes a mark for that.
  void refresh();

  Router& router() { return *router_; }
  const StreamState& state() const { return state_; }

 private:
  Signatures read_signatures();
  void adopt(Signatures signatures, Binding binding);
  void suspect_changed(const Signatures& signatures, Followups& followups);

  Session& session_;
  Intake& intake_;
  const std::string tenure_;
  const std::stop_token stop_;
  StreamState state_;
  std::optional<Router> router_;
  std::string blind_spot_;  // Why some changes are not recorded.
};

}  // namespace tailrace::postgres
