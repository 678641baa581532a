#include "lib/app/control/each_sink.hpp"

#include <thread>

#include "lib/base/log_scope.hpp"

namespace tailrace::control {

std::vector<std::exception_ptr> for_each_sink(const std::vector<Config>& configs,
                                              const std::function<void(size_t)>& work) {
  std::vector<std::exception_ptr> failures(configs.size());
  const auto attempt = [&](size_t at) {
    const log::Scope scope{{.sink = configs.size() > 1 ? configs[at].sink.name : ""}};
    try {
      work(at);
    } catch (...) {
      failures[at] = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  for (size_t at = 1; at < configs.size(); ++at) threads.emplace_back(attempt, at);
  attempt(0);
  threads.clear();
  return failures;
}

}  // namespace tailrace::control
