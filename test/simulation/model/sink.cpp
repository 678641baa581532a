// The product's lanes and versions, with a thread for each lane in place of the HTTP pool.
#include "lib/base/thread_group.hpp"
#include "lib/sink/lanes.hpp"
#include "test/simulation/model/cluster.hpp"

namespace tailrace::simulation {
namespace {

class ModelSink final : public Sink {
 public:
  ModelSink(Cluster& cluster, Network& network, const Checkpoint& stored)
      : cluster_{cluster},
        network_{network},
        // The wall clock may be far off, either way.
        lanes_{{dice_.one_of<size_t>({1, 2, 3}), dice_.one_of<size_t>({1, 400, 4000}), 10'000,
                dice_.one_of<size_t>({2, 64}), dice_.one_of<size_t>({2, 1000}), 3},
               Versions{1'800'000'000'000'000 + dice_.one_of<uint64_t>({0, 0, 1'000'000'000}), stored.version_ceiling},
               stored.dead_letters} {}

  void set_hooks(const Hooks& hooks) override { hooks_ = hooks; }
  std::unique_ptr<IndexClient> connect() override { return open_index_client(cluster_, network_); }

  void run(const std::stop_token& stop) override {
    Wakeup ended;
    ThreadGroup senders{ended};
    for (size_t lane = 0; lane < lanes_.size(); ++lane)
      senders.start([this, lane](const std::stop_token& done) { keep_sending(lane, done); });
    while (senders.check() && !stop.stop_requested()) ended.wait(1h, stop);
  }

  void submit(const Actions& actions, Purpose purpose) override {
    const std::scoped_lock lock{mutex_};
    for (size_t at = 0; at < actions.size(); ++at) lanes_.push(actions[at], purpose);
    changed_.notify_all();
  }

  void wait_for_room(const std::stop_token& stop) override {
    std::unique_lock lock{mutex_};
    if (!changed_.wait(lock, stop, [&] { return lanes_.figures().held_bytes < capacity_bytes_; })) throw Stopped{};
  }

  Load load() override {
    const std::scoped_lock lock{mutex_};
    return {static_cast<double>(lanes_.figures().held_bytes) / static_cast<double>(capacity_bytes_),
            lanes_.has_waiting_jobs()};
  }

  Ticket submitted() override {
    const std::scoped_lock lock{mutex_};
    return lanes_.submitted();
  }

  Ticket delivered() override {
    const std::scoped_lock lock{mutex_};
    return sabotage_ == Sabotage::sink_acknowledges_early ? lanes_.submitted() : lanes_.delivered();
  }

  DeadLetters dead_letters() override {
    const std::scoped_lock lock{mutex_};
    return lanes_.dead_letters();
  }

  void drop_dead_letters(const std::string& target, const std::optional<DocumentRef>& document) override {
    const std::scoped_lock lock{mutex_};
    lanes_.drop_dead_letters(target, document);
  }

  uint64_t wanted_ceiling() override {
    const std::scoped_lock lock{mutex_};
    return lanes_.versions().wanted_ceiling();
  }

  void ceiling_stored(uint64_t ceiling) override {
    const std::scoped_lock lock{mutex_};
    lanes_.versions().ceiling_stored(ceiling);
    changed_.notify_all();
  }

  SinkFigures figures() override {
    const std::scoped_lock lock{mutex_};
    return lanes_.figures();
  }

 private:
  void keep_sending(size_t lane, const std::stop_token& stop) {
    Buffer body;
    for (Backoff backoff;;) {
      const auto [content, number] = take(lane, body, stop);
      const bulk::Reply reply =
          content.actions == 0 ? bulk::Reply{bulk::Reply::Kind::items} : send(body, content, number, stop);
      const Lanes::Settlement settlement = settle(lane, reply);
      if (settlement.progressed) backoff.reset();
      if (!settlement.trouble.empty()) sleep_for(backoff.next(), stop);
    }
  }

  // Returns the request and its number.
  std::pair<Lanes::Request, size_t> take(size_t lane, Buffer& body, const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    const auto is_ready = [&] {
      if (!hooks_.may_send()) return false;
      if (lanes_.versions().running_low()) hooks_.ceiling_needed();
      return lanes_.ready(lane);
    };
    while (!changed_.wait_for(lock, stop, 1s, is_ready)) {
      throw_if_stopped(stop);
      network_.throw_if_crashed();
    }
    return {lanes_.take(lane, body, dice_.one_of<size_t>({0, 300, SIZE_MAX})), ++requests_};
  }

  bulk::Reply send(const Buffer& body, const Lanes::Request& content, size_t number, const std::stop_token& stop) try {
    const Cluster::BulkRequest request{
        std::string{body.view()}, {turn_, number}, cluster_.alias_changes(), content.detail == bulk::Detail::summary};
    auto answer =
        network_.post(Network::Server::cluster, stop, [&cluster = cluster_, request] { return cluster.bulk(request); });
    return bulk::read_reply(answer.status, answer.body, content.actions, content.detail);
  } catch (const Outage& outage) {
    return {bulk::Reply::Kind::failed, outage.what()};
  }

  Lanes::Settlement settle(size_t lane, const bulk::Reply& reply) {
    const std::scoped_lock lock{mutex_};
    const auto returning = dice_.chance(20) ? Lanes::Returning::always : Lanes::Returning::if_all_failed;
    auto settlement = lanes_.settle(lane, reply, 0, hooks_.take_back ? returning : Lanes::Returning::never);
    if (sabotage_ == Sabotage::sink_loses_returned_actions) settlement.returned.clear();
    for (const Returned& returned : settlement.returned) hooks_.take_back(returned);
    changed_.notify_all();
    return settlement;
  }

  Cluster& cluster_;
  Network& network_;
  Dice& dice_ = network_.environment.dice;
  const Sabotage sabotage_ = network_.environment.sabotage;
  const size_t turn_ = network_.environment.turn;
  const size_t capacity_bytes_ = dice_.one_of<size_t>({600, 3000, 4 << 20});
  Hooks hooks_;
  size_t requests_ = 0;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Lanes lanes_;
};

}  // namespace

std::unique_ptr<Sink> open_sink(Cluster& cluster, Network& network, const Checkpoint& stored) {
  return std::make_unique<ModelSink>(cluster, network, stored);
}

}  // namespace tailrace::simulation
