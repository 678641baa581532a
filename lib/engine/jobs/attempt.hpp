#pragma once

#include "lib/base/errors.hpp"

namespace tailrace {

// Runs `work`. If a server is down or refuses, it calls `on_failure(const std::exception&)` and returns false.
bool attempt(auto&& work, auto&& on_failure) {
  try {
    work();
    return true;
  } catch (const Outage& outage) {
    on_failure(outage);
  } catch (const SetupError& refusal) {
    on_failure(refusal);
  }
  return false;
}

}  // namespace tailrace
