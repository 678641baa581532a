#include "cmd/sinks.hpp"

#include <boost/json/serialize.hpp>

#include "lib/app/control/each_sink.hpp"
#include "lib/base/log.hpp"
#include "lib/base/log_scope.hpp"

namespace tailrace::cmd {
namespace {

// If no config passes the test, all stay, and the command says what is wrong with them.
void narrow(std::vector<Config>& configs, const std::function<bool(const Config&)>& test) {
  if (std::ranges::any_of(configs, test)) std::erase_if(configs, std::not_fn(test));
}

std::vector<Config> choose(std::vector<Config> configs, const SinkChoice& choice) {
  const auto may_write = [&](const Rule& rule) {
    return rule.index == choice.index || (rule.index.empty() && rule.table.matches(choice.index));
  };
  if (!choice.index.empty())
    narrow(configs, [&](const Config& one) { return std::ranges::any_of(one.rules, may_write); });
  if (choice.reads_indices) narrow(configs, [](const Config& one) { return one.sink.file.empty(); });
  return configs;
}

Exit graver(Exit one, Exit other) {
  for (const Exit status : {Exit::mistake, Exit::failure, Exit::differs}) {
    if (one == status || other == status) return status;
  }
  return Exit::done;
}

}  // namespace

Exit on_sinks(const std::vector<Config>& configs, const SinkChoice& choice,
              const std::function<Printer(const Config&)>& work) {
  if (configs.size() == 1) return work(configs.front())();
  const auto chosen = choose(configs, choice);
  std::vector<Printer> printers(chosen.size());
  const auto failures = control::for_each_sink(chosen, [&](size_t at) { printers[at] = work(chosen[at]); });
  Exit status = Exit::done;
  for (size_t at = 0; at < chosen.size(); ++at) {
    const log::Scope scope{{.sink = chosen[at].sink.name}};
    try {
      if (failures[at]) std::rethrow_exception(failures[at]);
      if (choice.has_headings) fmt::print("[{}]\n", chosen[at].sink.name);
      status = graver(status, printers[at]());
    } catch (const std::exception&) {
      status = graver(status, report_failure());
    }
  }
  return status;
}

void print_by_sink(const std::vector<Config>& configs, const boost::json::object& by_sink) {
  fmt::print("{}\n", configs.size() == 1 ? serialize(by_sink.begin()->value())
                                         : serialize(boost::json::object{{"sinks", by_sink}}));
}

Exit report_failure() try { throw; } catch (const SetupError& mistake) {
  log::error("{}", mistake.what());
  return Exit::mistake;
} catch (const Stopped&) {
  log::error("stopped before the end; running the command again carries on");
  return Exit::failure;
} catch (const std::exception& error) {
  log::error("{}", error.what());
  return Exit::failure;
}

}  // namespace tailrace::cmd
