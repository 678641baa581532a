#include "test/simulation/model/feed.hpp"

namespace tailrace::simulation {
namespace {

using Transaction = Receiver::Transaction;

constexpr size_t kFloodRows = 22'000;
const std::string kXaId = "xa";

SourcePosition position_at(size_t offset) { return SourcePosition::stored({{"offset", offset}}); }

void apply_change(const Change& change, bool is_thin, Receiver& receiver) {
  std::vector<Cell> before;
  std::vector<Cell> after;
  for (const std::string& value : change.before) before.push_back(Cell::of(value));
  for (const std::string& value : change.after) after.push_back(Cell::of(value));
  for (size_t place = kShelfColumn + 1; is_thin && place < before.size(); ++place) {
    const Cell old = std::exchange(before[place], {});
    if (!after.empty() && after[place] == old) after[place] = {};
  }
  receiver.table(definition_of(change.table)->name)
      ->apply({before, after, [](size_t) { return false; }}, TableReceiver::Cascades::reported);
}

class ModelFeed final : public Feed {
 public:
  ModelFeed(Source& source, Network& network, Health& health) : source_{source}, network_{network}, health_{health} {}

  void run(Receiver& receiver, const std::stop_token& stop) override {
    network_.cross(Network::Server::source, stop);
    size_t offset = offset_of(receiver.position()).value_or(source_.end());
    Catalog tables;
    for (const size_t table : {kItems, kShelves}) tables[definition_of(table)->name] = definition_of(table);
    receiver.set_server("model");
    receiver.define(tables);
    receiver.follow(tables, Receiver::Newcomers::fill, has_opened_ ? Binding::lenient : Binding::strict);
    has_opened_ = true;
    publish(offset, receiver);

    while (true) {
      health_.clear(kSourceSubject);
      const auto entry = source_.entry_after(offset, stop);
      network_.cross(Network::Server::source, stop);
      if (!entry) continue;
      ++offset;
      if (sabotage() == Sabotage::feed_publishes_early) publish(offset, receiver);
      hand_over(*entry, receiver);
      // A feed that is behind gathers several transactions.
      if (offset == source_.end() || network_.environment.dice.chance(50)) publish(offset, receiver);
    }
  }

  std::function<bool()> fence(const std::stop_token& stop) override {
    network_.cross(Network::Server::source, stop);
    return [this, end = source_.end()] { return published_ >= end; };
  }

 private:
  Sabotage sabotage() const { return network_.environment.sabotage; }

  void publish(size_t offset, Receiver& receiver) {
    receiver.publish(position_at(offset));
    published_ = offset;
  }

  void hand_over(const LogEntry& entry, Receiver& receiver) const {
    using enum LogEntry::Kind;
    const bool is_unordered = entry.kind == unordered || entry.kind == flood;
    receiver.begin(entry.kind == xa_prepare ? Transaction::two_phase
                   : is_unordered           ? Transaction::unordered
                                            : Transaction::ordinary);
    for (const Change& change : entry.changes) apply_change(change, entry.kind == thin, receiver);
    switch (entry.kind) {
      case rolled_back: return receiver.roll_back();
      case xa_prepare: return receiver.prepare(kXaId);
      case xa_commit:
      case xa_rollback: return receiver.resolve(kXaId, entry.kind == xa_commit);
      case truncate:
        if (sabotage() == Sabotage::feed_hides_truncate) return;
        return receiver.suspect(definition_of(kItems)->name, Receiver::Suspicion::rows, "it was truncated");
      case flood:
        for (size_t row = 0; row < kFloodRows; ++row)
          apply_change({kShelves, {}, {std::to_string(kIds[kShelves] + row), "0"}}, false, receiver);
        return;
      default: return;
    }
  }

  Source& source_;
  Network& network_;
  Health& health_;
  bool has_opened_ = false;
  std::atomic<size_t> published_ = 0;
};

}  // namespace

std::unique_ptr<Feed> open_feed(Source& source, Network& network, Health& health) {
  return std::make_unique<ModelFeed>(source, network, health);
}

std::optional<size_t> offset_of(const SourcePosition& position) {
  const auto members = position.members();
  if (!members.contains("offset")) return std::nullopt;
  return members.at("offset").to_number<size_t>();
}

}  // namespace tailrace::simulation
