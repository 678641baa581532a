#pragma once

#include "lib/engine/delivery/position_tracker.hpp"
#include "lib/engine/reader/source_epoch.hpp"
#include "lib/engine/routing/rule_needs.hpp"
#include "lib/engine/stream/admission.hpp"
#include "lib/engine/stream/loading.hpp"
#include "lib/engine/stream/transaction_buffer.hpp"

namespace tailrace {

// The engine's end of a feed, for one run of it. It routes each change, and passes positions on to the tracker.
class StreamReceiver final : public Receiver {
 public:
  struct Parts {
    Connector connect;
    SourceEpoch& epoch;
    Sink& sink;
    Output& output;
    DirtyQueue& dirty;
    Backlogs& backlogs;
    JobQueue& jobs;
    PositionTracker& positions;
    IndexRegistry& registry;
    IndexManager& indices;
    Repairs& repairs;
    Health& health;
    uint32_t state_id;
    std::function<void()> on_publish;
  };

  StreamReceiver(Parts parts, Layout layout, const std::stop_token& stop);
  ~StreamReceiver() override;

  const TableNeeds& needs() const override { return needs_; }
  std::set<TableName> followed() const override { return parts_.registry.tables(); }
  void set_server(const std::string& identity) override;
  void read_only_from(std::string identity) override { parts_.epoch.set_server(std::move(identity)); }
  void follow(const Catalog& today, Newcomers newcomers, Binding binding) override;
  void define(Catalog tables) override;
  bool alter(const sql::AlterResult& result) override;

  TableReceiver* table(const TableName& name) override;
  void suspect(const TableName& name, Suspicion suspicion, const std::string& reason) override;
  void suspect_all(const std::string& reason) override;
  void note_commit_time(std::chrono::system_clock::time_point time) override { parts_.positions.note_change(time); }
  std::unique_ptr<TableLoader> load(const Table& table) override;
  std::unique_ptr<RowScanner> scanner() override;

  void begin(Transaction kind) override;
  void savepoint(std::string_view name) override { buffer_.savepoint(name); }
  void roll_back_to(std::string_view savepoint) override;
  void roll_back() override;
  void prepare(const std::string& id) override;
  void resolve(const std::string& id, bool committed) override;
  bool has_sent_uncommitted() const override { return buffer_.has_flushed(); }

  SourcePosition position() const override { return parts_.positions.latest().position; }
  uint64_t publish(SourcePosition position) override;
  uint64_t saved() const override { return parts_.positions.saved(); }
  bool is_full() const override { return buffer_.is_full(); }
  uint32_t state_id() const override { return parts_.state_id; }

 private:
  class Rows;

  void suspect_touched(const std::string& reason);
  void make_up_for_dropped_keys();
  void start_loading_over();

  const Parts parts_;
  const Layout layout_;
  const std::stop_token stop_;
  const RuleNeeds needs_{layout_};
  Admission admission_;
  TransactionBuffer buffer_;
  PreparedTransactions prepared_;

  std::unique_ptr<Router> router_;
  std::map<TableName, std::unique_ptr<Rows>> tables_;
  uint64_t transaction_ = 1;
  std::vector<std::shared_ptr<const TableName>> touched_;  // The tables that the open transaction has changed.
  bool has_published_ = false;
  bool is_loading_ = false;
  Loading loading_;
  std::set<std::string> looked_at_;  // The targets that load() has prepared in this run.
};

}  // namespace tailrace
