#pragma once

#include "lib/sink/elastic/client.hpp"
#include "lib/sink/index_client.hpp"

namespace tailrace {

// The indices of an Elasticsearch or OpenSearch cluster.
class ElasticIndices final : public IndexClient {
 public:
  explicit ElasticIndices(const SinkConfig& config) : client_{config} {}
  explicit ElasticIndices(std::shared_ptr<Cluster> cluster) : client_{std::move(cluster)} {}

  // In indices.cpp.
  SinkFlavour identify(const std::stop_token& stop) override { return (product_ = client_.identify(stop)).flavour; }
  std::optional<IndexInfo> find(const std::string& name, const std::stop_token& stop) override;
  std::optional<std::vector<IndexInfo>> behind(const std::string& alias, const std::stop_token& stop) override;
  std::optional<IndexInfo> create(NewIndex index, const std::stop_token& stop) override;
  std::optional<std::string> extend_mapping(const IndexInfo& index, const boost::json::object& change,
                                            const std::stop_token& stop) override;
  IndexInfo mark(IndexInfo index, const std::stop_token& stop) override;
  void clean_up(const IndexInfo& index, const std::stop_token& stop) override;
  std::string next_generation(const std::string& alias, const std::stop_token& stop) override;
  void turn_refreshes_on(const IndexInfo& generation, const std::stop_token& stop) override;
  void change_aliases(const std::vector<AliasChange>& changes, const std::stop_token& stop) override;
  void promote(const IndexInfo& generation, const std::optional<IndexInfo>& old, const std::stop_token& stop) override;
  void remove(const std::string& concrete, const std::stop_token& stop) override;

  // In templates.cpp.
  boost::json::object template_for(const std::string& alias, const std::stop_token& stop) override;

  // In documents.cpp.
  std::optional<uint64_t> count(const std::string& index, const boost::json::value& query,
                                const std::stop_token& stop) override;
  std::vector<StoredDocument> get(const std::string& index, const std::vector<DocumentRef>& refs, Content content,
                                  const std::stop_token& stop) override;
  // Makes searches see every write that was acknowledged. Returns false if there is no such index.
  bool refresh(const std::string& index, const std::stop_token& stop);

  // In listing.cpp.
  std::unique_ptr<Listing> list(const std::string& index, Search search) override;

 private:
  void post_aliases(boost::json::array actions, const std::string& what, const std::stop_token& stop);

  SinkClient client_;
  Product product_;
};

}  // namespace tailrace
