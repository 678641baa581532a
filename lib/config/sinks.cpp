#include "lib/config/sinks.hpp"

#include <fmt/format.h>

#include "lib/base/errors.hpp"
#include "lib/base/nearest.hpp"
#include "lib/config/values.hpp"

namespace tailrace {
namespace {

constexpr size_t kLongestSinkName = 40;

bool writes_to(const Rule& rule, const SinkConfig& sink) {
  return rule.sinks.empty() || std::ranges::count(rule.sinks, sink.name) > 0;
}

void require_known_sink(const Config& config, const std::string& name, const std::string& subject) {
  const auto names = sink_names(config);
  if (std::ranges::count(names, name) > 0) return;
  const auto guess = did_you_mean(name, names);
  throw SetupError{fmt::format("{} names \"{}\", which is no sink of the config", subject, name),
                   guess.empty() ? fmt::format("use one of {}", fmt::join(names, ", ")) : guess};
}

void require_apart(const Config& config, const SinkConfig& one, const SinkConfig& other) {
  if (!one.file.empty() && one.file.lexically_normal() == other.file.lexically_normal()) {
    throw SetupError{fmt::format("the sinks {} and {} are both the file {}", one.name, other.name, one.file.string()),
                     "give each its own"};
  }
  if (std::ranges::find_first_of(one.nodes, other.nodes) == one.nodes.end()) return;
  for (const Rule& rule : config.rules) {
    if (!writes_to(rule, one) || !writes_to(rule, other)) continue;
    throw SetupError{fmt::format("{}: the sinks {} and {} have the same URL, and this rule writes to both",
                                 rule.origin.at("sinks"), one.name, other.name),
                     "correct the URL, or set the rule's `sinks` to one of them"};
  }
}

Config config_of_sink(Config config, const SinkConfig& sink) {
  // The server disconnects a replica when another one comes with the same id.
  if (sink.name != config.sink.name) config.source.server_id.reset();
  if (sink.name != kDefaultSink) config.state.path = folder_of_named_sinks(config.state) / sink.name;
  std::erase_if(config.rules, [&](const Rule& rule) { return !writes_to(rule, sink); });
  if (!sink.file.empty()) config.audit.reset();
  config.sink = sink;
  return config;
}

}  // namespace

std::vector<Config> split_by_sink(const Config& config, const std::string& only) {
  const std::string wanted = lower_case(only);
  if (!wanted.empty()) require_known_sink(config, wanted, "--only-sink");
  if (config.sinks.empty()) return {config};
  std::vector<Config> configs;
  for (const SinkConfig& sink : config.sinks) {
    if (wanted.empty() || wanted == sink.name) configs.push_back(config_of_sink(config, sink));
  }
  return configs;
}

std::vector<std::string> sink_names(const Config& config) {
  std::vector<std::string> names;
  std::ranges::transform(config.sinks, std::back_inserter(names), &SinkConfig::name);
  return names.empty() ? std::vector{config.sink.name} : names;
}

std::string config::checked_sink_name(const std::string& name) {
  std::string lower = lower_case(name);
  if (lower.empty() || lower.size() > kLongestSinkName || lower.starts_with('-') ||
      lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") != lower.npos) {
    throw SetupError{"cannot name a sink", fmt::format("use up to {} letters, digits, _ and -", kLongestSinkName)};
  }
  return lower;
}

void config::require_distinct_sinks(const Config& config) {
  for (const Rule& rule : config.rules) {
    for (const std::string& name : rule.sinks)
      require_known_sink(config, name, rule.origin.at("sinks") + ": rule.sinks");
  }
  for (auto sink = config.sinks.begin(); sink != config.sinks.end(); ++sink) {
    if (std::ranges::none_of(config.rules, [&](const Rule& rule) { return writes_to(rule, *sink); }))
      throw SetupError{"no rule writes to the sink " + sink->name, "add it to a rule's `sinks`, or remove it"};
    for (auto other = config.sinks.begin(); other != sink; ++other) require_apart(config, *other, *sink);
  }
}

}  // namespace tailrace
