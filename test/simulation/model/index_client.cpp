// Looks at the model cluster's indices, and manages them.
#include "lib/model/index_state.hpp"
#include "test/simulation/model/cluster.hpp"

namespace tailrace::simulation {
namespace {

constexpr auto kCluster = Network::Server::cluster;

class ModelListing final : public Listing {
 public:
  ModelListing(Cluster& cluster, Network& network, std::string index, Search search)
      : cluster_{cluster}, network_{network}, index_{std::move(index)}, search_{std::move(search)} {}

  std::span<Listed> next(const std::stop_token& stop) override {
    auto left = std::exchange(left_, std::nullopt);
    left_ = network_.ask(kCluster, stop, [&] { return left ? *left : snapshot(); });
    for (given_.clear(); !left_->empty() && given_.size() < page_size_; left_->pop_back())
      given_.push_back(left_->back());
    page_.clear();
    for (const auto& [ref, source] : given_) page_.push_back({ref.id, ref.routing, ref.member, source});
    return page_;
  }

  bool has_begun() const override { return left_.has_value(); }

 private:
  using Documents = std::vector<std::pair<DocumentRef, std::string>>;

  Documents snapshot() const {
    Documents documents;
    for (const DocumentRef& ref : cluster_.list(index_)) {
      if (std::hash<std::string>{}(ref.id) % search_.slices == search_.slice)
        documents.emplace_back(ref, cluster_.get(index_, ref).source);
    }
    return documents;
  }

  Cluster& cluster_;
  Network& network_;
  const std::string index_;
  const Search search_;
  const size_t page_size_ = network_.environment.dice.one_of<size_t>({2, 100});
  std::optional<Documents> left_;
  Documents given_;
  std::vector<Listed> page_;
};

class ModelIndexClient final : public IndexClient {
 public:
  ModelIndexClient(Cluster& cluster, Network& network) : cluster_{cluster}, network_{network} {}

  SinkFlavour identify(const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [] { return SinkFlavour::opensearch; });
  }

  std::optional<IndexInfo> find(const std::string& name, const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [&] { return cluster_.find(name); });
  }

  std::optional<std::vector<IndexInfo>> behind(const std::string& alias, const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [&] {
      auto index = cluster_.find(alias);
      if (!index) return std::vector<IndexInfo>{};
      const auto live = cluster_.find(alias_of(index->concrete));
      if (live && live->aliased && live->concrete == index->concrete)
        index->aliases[alias_of(index->concrete)].emplace_object();
      return std::vector{*index};
    });
  }

  boost::json::object template_for(const std::string&, const std::stop_token&) override { return {}; }

  std::optional<IndexInfo> create(NewIndex index, const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [&] { return cluster_.create(index); });
  }

  std::optional<std::string> extend_mapping(const IndexInfo& index, const boost::json::object& change,
                                            const std::stop_token& stop) override {
    tell(stop, [&] { cluster_.extend_mapping(index.concrete, change); });
    return std::nullopt;
  }

  std::string next_generation(const std::string& alias, const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [&] { return cluster_.next_generation(alias); });
  }

  void promote(const IndexInfo& generation, const std::optional<IndexInfo>&, const std::stop_token& stop) override {
    tell(stop, [&] { cluster_.move_alias(generation.concrete); });
  }

  void remove(const std::string& concrete, const std::stop_token& stop) override {
    tell(stop, [&] { cluster_.remove(concrete); });
  }

  std::optional<uint64_t> count(const std::string& index, const boost::json::value&,
                                const std::stop_token& stop) override {
    return network_.ask(kCluster, stop, [&] { return cluster_.list(index).size(); });
  }

  std::vector<StoredDocument> get(const std::string& index, const std::vector<DocumentRef>& refs, Content,
                                  const std::stop_token& stop) override {
    std::vector<StoredDocument> documents;
    tell(stop, [&] {
      for (const DocumentRef& ref : refs) documents.push_back(cluster_.get(index, ref));
    });
    return documents;
  }

  std::unique_ptr<Listing> list(const std::string& index, Search search) override {
    return std::make_unique<ModelListing>(cluster_, network_, index, std::move(search));
  }

 private:
  void tell(const std::stop_token& stop, const std::function<void()>& serve) {
    network_.cross(kCluster, stop);
    serve();
    network_.cross(kCluster, stop);
  }

  Cluster& cluster_;
  Network& network_;
};

}  // namespace

std::unique_ptr<IndexClient> open_index_client(Cluster& cluster, Network& network) {
  return std::make_unique<ModelIndexClient>(cluster, network);
}

}  // namespace tailrace::simulation
