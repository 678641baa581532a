#pragma once

#include "lib/source/feed.hpp"

namespace tailrace {

// A feed that names the tables and brings no changes. It serves commands that only read the tables.
class CatalogFeed final : public Feed {
 public:
  CatalogFeed(Connector connect, Receiver::Newcomers newcomers) : connect_{std::move(connect)}, newcomers_{newcomers} {}

  void run(Receiver& receiver, const std::stop_token& stop) override;

 private:
  const Connector connect_;
  const Receiver::Newcomers newcomers_;
};

}  // namespace tailrace
