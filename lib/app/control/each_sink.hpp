#pragma once

#include <exception>
#include <functional>

#include "lib/base/errors.hpp"
#include "lib/config/config.hpp"

namespace tailrace::control {

// Calls `work` with the place of each config, all at once, so that no sink waits for another. If there are several, log
// lines name the sink. Returns what each call has thrown.
std::vector<std::exception_ptr> for_each_sink(const std::vector<Config>& configs,
                                              const std::function<void(size_t)>& work);

inline SetupError about_sink(const std::string& name, const SetupError& error) {
  return {"sink " + name + ": " + error.cause(), error.remedy()};
}

}  // namespace tailrace::control
