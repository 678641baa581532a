#pragma once

#include <map>
#include <memory>
#include <string>

#include "protocol/schema.hpp"

namespace tailrace::postgres {

// For each table and column, a text that changes whenever its definition does.
using Signatures = std::map<TableName, std::map<std::string, std::string>>;

// The SourcePosition of the triggers' queue. The queue itself holds what is not yet delivered, so this only has to
// show the DDL that ran while tailrace was stopped.
struct QueuePosition {
  std::shared_ptr<const Signatures> signatures = std::make_shared<Signatures>();

  bool operator==(const QueuePosition&) const = default;
};

void each_member(QueuePosition& position, auto&& visit) { visit("signatures", position.signatures); }

}  // namespace tailrace::postgres
