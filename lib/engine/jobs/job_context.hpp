#pragma once

#include "lib/engine/indices/index_manager.hpp"
#include "lib/engine/indices/target_reader.hpp"
#include "lib/engine/jobs/catch_up.hpp"
#include "lib/engine/jobs/document_writer.hpp"

namespace tailrace {

// What work needs that only compares the tables with an index.
struct ReadContext {
  TableReader& reader;
  TargetReader& indices;
  IndexRegistry& registry;
  std::stop_token stop;
};

// The parts of an engine that its table readers share. All are thread-safe.
struct ReaderParts {
  const Config& config;
  Connector connect;
  const SourceEpoch& epoch;
  Targets& targets;
  Sink& sink;
  Output& output;
  DirtyQueue& dirty;
  Backlogs& backlogs;
  JobQueue& jobs;
  CatchUp& catch_up;
  IndexRegistry& registry;
  IndexManager& index_manager;
  Repairs& repairs;
  Health& health;
};

// What one thread needs to write documents from the tables: the shared parts, and connections of its own. Those are
// opened when they are first used.
class JobContext : public ReaderParts {
 public:
  JobContext(const ReaderParts& parts, const Layout& layout, Purpose purpose, std::stop_token stop_token);
  JobContext(const JobContext&) = delete;

  operator ReadContext() { return {reader, indices, registry, stop}; }

  const std::stop_token stop;
  const std::unique_ptr<IndexClient> client = sink.connect();
  TableReader reader;
  TargetReader indices;
  DocumentWriter writer;
};

}  // namespace tailrace
