// A reindex is a second target beside an alias, and a job that verifies it once its backfill is done. The stream
// writes to both, and the checkpoint waits for both.
#pragma once

#include "lib/engine/engine.hpp"

namespace tailrace {

std::optional<JobQueue::Entry> find_reindex(Engine& engine, const std::string& alias);

// Creates the next generation by the rules of `config`, and has it filled. Throws SetupError where it may not.
std::future<void> begin_reindex(Engine& engine, const std::string& alias, Config config, bool force,
                                const std::stop_token& stop);
// Has the alias moved, or sets the job aside if the generation is not fit for it.
void conclude_reindex(Engine& engine, const JobQueue::Entry& entry, const Report& report);
std::future<void> abort_reindex(Engine& engine, const std::string& generation, const std::stop_token& stop);

}  // namespace tailrace
