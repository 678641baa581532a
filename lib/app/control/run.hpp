// Sets an engine up for a command on one sink: takes the state, opens the sink, and listens for other commands.
#pragma once

#include "lib/app/control/requests.hpp"
#include "lib/source/feed.hpp"

namespace tailrace::control {

struct Outcome {
  bool finished = false;                 // It was not stopped first.
  std::vector<std::string> differences;  // How the indices are known to differ.
};

using FeedOpener = std::function<std::unique_ptr<Feed>(Health&)>;

// Runs a feed to its end. Without `reads_tables`, jobs are left for a later run.
Outcome run_once(const Config& config, const FeedOpener& open, bool reads_tables, const std::stop_token& stop);
// Prints the actions of a feed. It starts from the checkpoint or, with `afresh`, from nothing.
Outcome run_dry(const Config& config, const FeedOpener& open, bool reads_tables, bool afresh,
                const std::stop_token& stop);

// Hands a request to the process that owns the state or, if none does, serves it with an engine of its own.
boost::json::value request(const Config& config, boost::json::value request, const std::stop_token& stop);

}  // namespace tailrace::control
