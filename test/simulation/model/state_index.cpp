#include "test/simulation/model/state_index.hpp"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "lib/base/log.hpp"

namespace tailrace::simulation {
namespace {

std::string summary_of(const Checkpoint& checkpoint) {
  std::string text = boost::json::serialize(checkpoint.position.members());
  for (const Job& job : checkpoint.jobs) {
    text += fmt::format(", {} of {} ({} tables{})", name_of(job.kind), job.target, job.tables.size(),
                        job.sweep ? ", sweep" : "");
  }
  for (const auto& [target, backlog] : checkpoint.backlogs)
    text += fmt::format(", backlog of {} ({} + {} keys)", target, backlog.keys.size(), backlog.deleted.size());
  return text;
}

}  // namespace

class StateIndex::Client final : public JsonClient {
 public:
  Client(StateIndex& index, Network& network) : index_{index}, network_{network} {}

  void log_in(const std::stop_token& stop) override { network_.cross(Network::Server::state, stop); }

  Answer ask(const char* method, const std::string& path, std::string_view body, const std::stop_token& stop) override {
    if (path.find("/_doc/") == path.npos) return {200};  // The index itself is always there.
    if (std::string_view{method} == "GET")
      return network_.ask(Network::Server::state, stop, [&] { return index_.get(); });
    const size_t revision = path.ends_with("op_type=create") ? 0 : std::stoul(path.substr(path.find('=') + 1));
    return network_.post(Network::Server::state, stop,
                         [&index = index_, revision, text = std::string{body}] { return index.put(revision, text); });
  }

 private:
  StateIndex& index_;
  Network& network_;
};

std::unique_ptr<Store> StateIndex::open_store(const Config& config, Network& network) {
  return open_index_store(config, std::make_unique<Client>(*this, network));
}

std::shared_ptr<const Checkpoint> StateIndex::checkpoint() const {
  const std::scoped_lock lock{mutex_};
  return checkpoint_;
}

JsonClient::Answer StateIndex::get() const {
  const std::scoped_lock lock{mutex_};
  if (revision_ == 0) return {404};
  return {200, boost::json::object{{"_seq_no", revision_}, {"_primary_term", 1}, {"_source", document_}}};
}

JsonClient::Answer StateIndex::put(size_t expected_revision, const std::string& body) {
  const std::scoped_lock lock{mutex_};
  if (expected_revision != revision_) return {409};
  boost::json::value document = boost::json::parse(body);
  if (const auto owner = text_at(document, "/lease/owner");
      !owner.empty() && owner != text_at(document_, "/lease/owner")) {
    before_takeover();
    log::debug("state: turn {} begins", ++environment_.turn);
  }

  // If the answer to the first save was lost, the next renewal of the lease has no checkpoint.
  if (auto& stored = document.at("checkpoint"); stored.is_null()) {
    checkpoint_.reset();
  } else if (stored != at_path(document_, "/checkpoint")) {
    if (environment_.sabotage == Sabotage::state_loses_jobs) stored.at("jobs").emplace_array();
    checkpoint_ = std::make_shared<Checkpoint>(parse_checkpoint(boost::json::serialize(stored), "the simulation"));
    if (boost::json::parse(serialize(*checkpoint_)) != stored) environment_.report("a checkpoint does not read back");
    log::debug("state: {}", summary_of(*checkpoint_));
    environment_.after_write();
  }
  document_ = std::move(document);
  return {200, boost::json::object{{"_seq_no", ++revision_}, {"_primary_term", 1}}};
}

}  // namespace tailrace::simulation
