#pragma once

#include "lib/engine/indices/repairs.hpp"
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

// The arguments that every kind of task is constructed with.
struct JobContext {
  const SourceConfig& source;
  TableReader& reader;
  DocumentWriter& writer;
  Sink& sink;
  TargetReader& indices;
  IndexRegistry& registry;
  Repairs& repairs;
  // Records that the current rules are intended, so the documents that they leave out may be deleted.
  std::function<void(const std::string& target)> confirm;
  std::stop_token stop;

  operator ReadContext() const { return {reader, indices, registry, stop}; }
};

}  // namespace tailrace
