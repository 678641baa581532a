// A config with several sinks is run as one ordinary config for each of them.
#pragma once

#include "lib/config/config.hpp"

namespace tailrace {

inline const std::string kDefaultSink = "default";

// Each result has one sink as its `sink`, with that sink's rules and state. Its `sinks` still lists them all.
// If `only` is not empty, just that sink is returned, or SetupError is thrown.
std::vector<Config> split_by_sink(const Config& config, const std::string& only = {});

std::vector<std::string> sink_names(const Config& config);

// Where the sinks other than the default one have their state folders, each under its name.
inline std::filesystem::path folder_of_named_sinks(const StateConfig& state) { return state.path / "sinks"; }

namespace config {

// Returns the name in lower case. Throws SetupError unless it is fit for a folder, a label and a document id.
std::string checked_sink_name(const std::string& name);
// Throws SetupError if a rule names an unknown sink, a sink has no rule, or two sinks would write the same documents.
void require_distinct_sinks(const Config& config);

}  // namespace config
}  // namespace tailrace
