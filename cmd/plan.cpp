#include "lib/app/plan/plan.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "cmd/sinks.hpp"
#include "lib/app/control/inquiry.hpp"
#include "lib/base/json.hpp"
#include "lib/base/progress.hpp"
#include "lib/base/text.hpp"

namespace tailrace::cmd {
namespace {

using Plans = std::map<std::string, plan::IndexPlan>;

constexpr size_t kLongestSampleBytes = 400;

boost::json::object plans_json(const Plans& plans) {
  boost::json::object indices;
  for (const auto& [index, plan] : plans) {
    boost::json::array samples;
    for (const plan::Sample& sample : plan.samples) {
      boost::json::object entry{{"id", printable(sample.id)}, {"before", sample.before}, {"after", sample.after}};
      if (!sample.member.empty()) entry["member"] = sample.member;
      if (!sample.fault.empty()) entry["fault"] = printable(sample.fault);
      samples.push_back(std::move(entry));
    }
    indices[index] = {{"action", plan.action},
                      {"reasons", boost::json::value_from(plan.reasons)},
                      {"rows", plan.rows},
                      {"held", plan.held},
                      {"samples", std::move(samples)}};
  }
  return {{"indices", std::move(indices)}};
}

std::string abridged(const boost::json::value& document) {
  if (document.is_null()) return "none";
  const std::string text = serialize(document);
  return printable(text.size() > kLongestSampleBytes ? text.substr(0, kLongestSampleBytes) + "..." : text);
}

void print_plan(const std::string& index, const plan::IndexPlan& plan) {
  fmt::print("{}: {}{}\n", index, plan.action,
             plan.action == "none" ? "" : fmt::format(", about {} rows", with_commas(plan.rows)));
  for (const std::string& reason : plan.reasons) fmt::print("  {}\n", printable(reason));
  if (plan.action == "reindex") fmt::print("  only `tailrace reindex {}` builds an index that fits\n", index);
  if (!plan.held.empty())
    fmt::print("  held until `tailrace verify --repair --force --index {}`: {}\n", index, plan.held);
  for (const plan::Sample& sample : plan.samples) {
    fmt::print("  {}{}\n    before  {}\n    after   {}\n", printable(sample.id),
               sample.member.empty() ? "" : " in " + printable(sample.member), abridged(sample.before),
               sample.fault.empty() ? abridged(sample.after) : "a dead letter: " + printable(sample.fault));
  }
}

Exit show_plans(bool as_json, const std::vector<Config>& configs, const std::stop_token& stop) {
  boost::json::object by_sink;
  const Exit status = on_sinks(configs, {.has_headings = !as_json}, [&](const Config& config) -> Printer {
    const bool is_running = text_at(control::status({config}, stop), "/phase") != "stopped";
    return [&, plans = plan::make_plan(config, is_running, stop)] {
      by_sink[config.sink.name] = plans_json(plans);
      if (as_json) return Exit::done;
      if (plans.empty()) fmt::print("no rule matches a table\n");
      for (const auto& [index, plan] : plans) print_plan(index, plan);
      return Exit::done;
    };
  });
  if (as_json) print_by_sink(configs, by_sink);
  return status;
}

}  // namespace

Command show_plan() {
  const auto json = std::make_shared<bool>();
  return {
      "plan",
      "Say what this config would do to each index, with a few documents before and after; write nothing",
      {"tailrace plan", "tailrace plan -c edited.toml --json"},
      {{"--json", json.get(), "Print it as JSON"}},
      [json](const Common& common, const std::stop_token& stop) { return show_plans(*json, common.sinks(), stop); }};
}

}  // namespace tailrace::cmd
