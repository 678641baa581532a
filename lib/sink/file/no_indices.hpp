#pragma once

#include "lib/sink/index_client.hpp"

namespace tailrace {

// The indices of a sink that keeps none. It finds nothing, so a comparison writes every document.
class NoIndices final : public IndexClient {
 public:
  SinkFlavour identify(const std::stop_token&) override { return SinkFlavour::elasticsearch; }
  std::optional<IndexInfo> find(const std::string&, const std::stop_token&) override { return std::nullopt; }
  boost::json::object template_for(const std::string&, const std::stop_token&) override { return {}; }
  std::optional<IndexInfo> create(NewIndex, const std::stop_token&) override { return std::nullopt; }
  std::optional<std::string> extend_mapping(const IndexInfo&, const boost::json::object&,
                                            const std::stop_token&) override {
    return std::nullopt;
  }

  std::string next_generation(const std::string&, const std::stop_token&) override {
    throw SetupError{"reindex needs an index to read, and the sink is a file", "set sink.url to a server"};
  }
  void promote(const IndexInfo&, const std::optional<IndexInfo>&, const std::stop_token&) override {}
  void remove(const std::string&, const std::stop_token&) override {}

  std::optional<uint64_t> count(const std::string&, const boost::json::value&, const std::stop_token&) override {
    return 0;
  }
  std::vector<StoredDocument> get(const std::string&, const std::vector<DocumentRef>& refs, Content,
                                  const std::stop_token&) override {
    return std::vector<StoredDocument>(refs.size());
  }
  std::unique_ptr<Listing> list(const std::string&, Search) override { return nullptr; }
};

}  // namespace tailrace
