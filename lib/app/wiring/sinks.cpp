#include "lib/app/wiring/sinks.hpp"

#include "lib/sink/elastic/client.hpp"
#include "lib/sink/elastic/elastic_sink.hpp"
#include "lib/sink/elastic/indices.hpp"
#include "lib/sink/file/file_sink.hpp"
#include "lib/sink/file/no_indices.hpp"

namespace tailrace {

std::unique_ptr<Sink> open_sink(const Config& config, const Checkpoint& stored, Health& health) {
  if (!config.sink.file.empty()) return FileSink::appending_to(config.sink.file);
  return std::make_unique<ElasticSink>(config.sink, health, stored.version_ceiling, stored.dead_letters);
}

std::unique_ptr<IndexClient> open_index_client(const Config& config) {
  if (config.sink.nodes.empty()) return std::make_unique<NoIndices>();
  return std::make_unique<ElasticIndices>(config.sink);
}

std::unique_ptr<Store> open_store(const Config& config) {
  if (config.state.index.empty()) return open_folder_store(config.state.path);
  return open_index_store(config, std::make_unique<SinkClient>(config.sink));
}

void reconnect_store(Store& store, const Config& config, const std::stop_token& stop) {
  if (config.state.index.empty()) return;
  auto client = std::make_unique<SinkClient>(config.sink);
  client->log_in(stop);
  store.use_client(std::move(client));
}

}  // namespace tailrace
