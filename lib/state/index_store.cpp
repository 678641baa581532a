// Stores the checkpoint as one document in the sink, together with the lease of its owner. Every write is conditional
// on the previous revision, so a former owner can neither save nor renew.
#include <unistd.h>

#include <array>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <thread>

#include "lib/base/log.hpp"
#include "lib/config/sinks.hpp"
#include "lib/state/lease.hpp"
#include "lib/state/store.hpp"

namespace tailrace {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

class IndexStore final : public Store {
 public:
  IndexStore(const Config& config, std::unique_ptr<JsonClient> client)
      : client_{std::move(client)},
        index_{config.state.index},
        document_{config.sink.name == kDefaultSink ? "/_doc/checkpoint" : "/_doc/checkpoint-" + config.sink.name},
        source_{fmt::format("{}/{}", config.source.address(), config.source.database)},
        me_{fmt::format("{}, process {} ({:08x})", host_name(), getpid(), std::random_device{}())},
        own_socket_{std::filesystem::temp_directory_path() /
                    fmt::format("tailrace-{:08x}.sock", std::random_device{}())} {}

  ~IndexStore() override {
    renewer_ = {};
    if (!held()) return;
    // Release the lease, so that a standby can take over at once. If the sink is down, the lease expires by itself.
    try {
      write(checkpoint_, "", TimeLimit{2s}.token());
    } catch (const std::exception& error) {
      log::debug("the lease was not released: {}", error.what());
    }
  }

  std::optional<Checkpoint> load(const std::stop_token& stop) override {
    const std::scoped_lock lock{mutex_};
    const auto text = read(stop).checkpoint;
    if (text == "null") return std::nullopt;
    return parse_checkpoint(text, "the state index " + index_);
  }

  std::filesystem::path socket(const std::stop_token& stop) override {
    const std::scoped_lock lock{mutex_};
    return renewer_.joinable() ? own_socket_ : std::filesystem::path{read(stop).socket};
  }

  void acquire(bool stand_by, Health& health, const std::stop_token& stop) override {
    health.persist("sink", stop, [&] { client_->log_in(stop); });
    std::optional<Record> first;
    while (!health.persist("state", stop, [&] { return try_to_take(first, stand_by, stop); })) sleep_for(1s, stop);
    renewer_ = std::jthread{[this](const std::stop_token& done) { keep_renewing(done); }};
  }

  void save(const Checkpoint& checkpoint, const std::stop_token& stop) override {
    const std::scoped_lock lock{mutex_};
    auto text = serialize(checkpoint);
    if (lost_ || !write(text, me_, stop)) {
      lost_ = true;
      throw LostState{fmt::format("another process has taken over the state index {}", index_)};
    }
    checkpoint_ = std::move(text);
  }

  void use_client(std::unique_ptr<JsonClient> client) override {
    const std::scoped_lock lock{mutex_};
    client_ = std::move(client);
  }

  bool held() const override { return !lost_ && lease_.held(Clock::now()); }

  std::string other_owner() const override {
    const std::scoped_lock lock{owner_mutex_};
    return owner_ == me_ ? "" : owner_;
  }

 private:
  struct Record {
    std::string revision;  // The condition for the next write. Empty if there is no document.
    std::string owner;
    std::string socket;
    std::string source;
    std::string checkpoint = "null";
  };

  static std::string revision_of(const boost::json::value& reply) {
    return fmt::format("if_seq_no={}&if_primary_term={}", boost::json::serialize(at_path(reply, "/_seq_no")),
                       boost::json::serialize(at_path(reply, "/_primary_term")));
  }

  void note_owner(const std::string& owner) {
    const std::scoped_lock lock{owner_mutex_};
    owner_ = owner;
  }

  Record read(const std::stop_token& stop) {
    const auto reply = client_->ask("GET", path_of(index_, document_), {}, stop);
    note_owner(text_at(reply.body, "/_source/lease/owner"));
    if (reply.status == 404) return {};
    const auto& document = reply.expect_success("read the state index " + index_);
    if (!at_path(document, "/_source/lease").is_object()) {
      throw SetupError{fmt::format("the checkpoint in the state index {} is damaged: it has no lease", index_),
                       "restore it, or delete the index to start again with a backfill"};
    }
    return {revision_of(document), text_at(document, "/_source/lease/owner"),
            text_at(document, "/_source/lease/socket"), text_at(document, "/_source/lease/source"),
            boost::json::serialize(at_path(document, "/_source/checkpoint"))};
  }

  bool try_to_take(std::optional<Record>& first, bool stand_by, const std::stop_token& stop) {
    const Record record = read(stop);
    // This is only a warning, because a standby may reach the same data at another address.
    if (!first && !record.source.empty() && record.source != source_) {
      log::warning(
          "the state index {} is that of {}, and our source is {}; if they hold different data, stop this process and "
          "give each its own state.index",
          index_, record.source, source_);
    }
    if (record.owner.empty() || record.owner == me_ || lease_.lapsed(record.revision, Clock::now())) {
      revision_ = record.revision;
      checkpoint_ = record.checkpoint;
      return write(checkpoint_, me_, stop);
    }
    if (!first) {
      first = record;
      log::info("{} holds the state; {}", record.owner, stand_by ? "standing by" : "waiting to see if it is alive");
    } else if (!stand_by && record.revision != first->revision) {
      throw SetupError{fmt::format("{} owns the state index {}", record.owner, index_),
                       "run this command on that machine as the same user, or stop that process"};
    }
    return false;
  }

  // Returns false if someone else has written since our last write.
  bool write(const std::string& checkpoint, const std::string& owner, const std::stop_token& stop) {
    const auto began = Clock::now();
    if (revision_.empty()) create_index(stop);
    const boost::json::value lease{{"owner", owner}, {"socket", own_socket_.string()}, {"source", source_}};
    const auto reply =
        client_->ask("PUT", path_of(index_, document_ + "?") + (revision_.empty() ? "op_type=create" : revision_),
                     fmt::format(R"({{"lease":{},"checkpoint":{}}})", boost::json::serialize(lease), checkpoint), stop);
    if (reply.status == 409) {
      // Our own write may have succeeded with its reply lost, or the index may have been deleted.
      const Record record = read(stop);
      if (record.owner != me_ && !record.revision.empty()) return false;
      if (std::exchange(revision_, record.revision) != record.revision) return write(checkpoint, owner, stop);
      throw Outage{"the state document changed under a write"};
    }
    revision_ = revision_of(reply.expect_success("write to the state index " + index_));
    lease_.renewed(began);
    note_owner(owner);
    return true;
  }

  // The document is stored but not indexed, because its keys are table names, which do not belong in a mapping.
  void create_index(const std::stop_token& stop) {
    const std::string body = R"({"mappings":{"dynamic":false}})";
    if (client_->ask("GET", path_of(index_), {}, stop).status == 404) {
      const auto reply = client_->ask("PUT", path_of(index_), body, stop);
      if (reply.error_type() != "resource_already_exists_exception") reply.expect_success("create the index " + index_);
    } else {
      client_->ask("PUT", path_of(index_, "/_mapping"), R"({"dynamic":false})", stop);
    }
  }

  void keep_renewing(const std::stop_token& stop) {
    while (!lost_ && !stop.stop_requested()) {
      Wakeup{}.wait(500ms, stop);
      try {
        const std::scoped_lock lock{mutex_};
        if (lease_.due(Clock::now()) && !write(checkpoint_, me_, stop)) lost_ = true;
      } catch (const std::exception& error) {
        // held() will turn false. The engine then tries to save, and reports the cause.
        log::debug("the lease was not renewed: {}", error.what());
      }
    }
  }

  std::unique_ptr<JsonClient> client_;
  const std::string index_;
  const std::string document_;  // Two sinks may be the same cluster.
  const std::string source_;
  const std::string me_;
  const std::filesystem::path own_socket_;
  Lease lease_;
  std::atomic<bool> lost_ = false;
  mutable std::mutex owner_mutex_;  // Unlike mutex_, it is never held during a request.
  std::string owner_;
  std::mutex mutex_;
  std::string revision_;
  std::string checkpoint_;
  std::jthread renewer_;
};

}  // namespace

std::unique_ptr<Store> open_index_store(const Config& config, std::unique_ptr<JsonClient> client) {
  return std::make_unique<IndexStore>(config, std::move(client));
}

}  // namespace tailrace
