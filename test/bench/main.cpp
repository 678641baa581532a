// Runs tailrace and a reference in turn on the same data, and prints a Markdown table of their ratios.
#include <fmt/core.h>

#include <set>

#include "test/bench/workloads.hpp"

namespace tailrace::bench {
namespace {

struct Request {
  Options options;
  std::set<std::string, std::less<>> chosen;
};

Request parse(const Arguments& arguments) {
  Request request;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto& argument = arguments[i];
    const double number = i + 1 < arguments.size() ? std::strtod(arguments[i + 1].c_str(), nullptr) : 0;
    if (argument == "--scale" && number > 0) {
      request.options.scale = number;
      ++i;
    } else if (argument == "--rounds" && number >= 1) {
      request.options.rounds = static_cast<int>(number);
      ++i;
    } else if (std::ranges::any_of(workloads(), [&](const Workload& each) { return each.is_called(argument); })) {
      request.chosen.insert(argument);
    } else {
      std::string names = " main";
      for (const auto& workload : workloads()) names += fmt::format(" {}", workload.name);
      throw std::runtime_error(
          fmt::format("cannot use '{}'; give --scale N, --rounds N, or workloads from:{}", argument, names));
    }
  }
  return request;
}

void run_all(const Request& request) {
  // Sized so that loading the data is quick; neither side of a comparison waits for MySQL's disk.
  const auto server = own_mysql({"--innodb-buffer-pool-size=2G", "--innodb-redo-log-capacity=2G", "--sync-binlog=0"});
  print_heading();
  std::optional<Trial> trial;
  const Data* loaded = nullptr;
  for (const auto& workload : workloads()) {
    const auto names_it = [&](const std::string& word) { return workload.is_called(word); };
    if (!request.chosen.empty() && std::ranges::none_of(request.chosen, names_it)) continue;
    if (workload.data == nullptr || workload.data != loaded) {
      trial.emplace(server, request.options);
      server->sql("RESET BINARY LOGS AND GTIDS");
      loaded = workload.data;
      if (loaded != nullptr) loaded->load(*trial);
    }
    workload.run(*trial);
    trial->tidy();
  }
}

}  // namespace
}  // namespace tailrace::bench

int main(int argc, char** argv) {
  try {
    tailrace::bench::run_all(tailrace::bench::parse({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench: %s\n", error.what());
    return 1;
  }
}
