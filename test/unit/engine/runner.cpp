// The engine with its real threads, on the simulation's model of the servers.
#include "lib/engine/runner.hpp"

#include "test/catch.hpp"
#include "test/simulation/model/cluster.hpp"
#include "test/simulation/model/feed.hpp"
#include "test/simulation/model/rules.hpp"
#include "test/simulation/model/state_index.hpp"

namespace tailrace::simulation {
namespace {

struct RunnerFixture {
  using Command = std::function<void(Commands&, const Commands::Call&)>;

  // One run of the program, which ends once the command has, and all is delivered.
  void run(const std::string& index, const Command& command, Sabotage of_queries = Sabotage::none) {
    const TimeLimit limit{2min};
    const Config config = rules.config();
    Health health;
    Network network{environment, 2ms};
    Environment queries{1, of_queries};
    Network query_network{queries, 2ms};

    const auto store = state.open_store(config, network);
    store->acquire(false, health, limit.token());
    const Checkpoint stored = store->load(limit.token()).value_or(Checkpoint{});
    const auto sink = open_sink(cluster, network, stored);
    const auto feed = open_feed(source, network, health);
    const Engine::Ports ports{*feed, connector_to(source, query_network), *sink, *store, health};
    Runner runner{config, Runner::Lifetime::one_shot, {}, ports, stored};
    const bool is_done = runner.run(limit.token(), [&](const std::stop_token& stop) {
      command(runner.engine().commands(),
              {.index = index, .progress = [](const std::string&, double) {}, .stop = stop});
    });
    if (!is_done) throw std::runtime_error{"the run did not end by itself"};
  }

  void change_tables(int transactions) {
    for (; transactions > 0; --transactions) {
      transactions % 10 == 0 ? source.advance_xa() : source.commit();
      std::this_thread::sleep_for(1ms);
    }
  }

  std::map<std::string, std::string> expected(const View& view) const {
    std::map<std::string, std::string> documents;
    for (size_t id = 0; id < kIds[view.table]; ++id) {
      if (const auto document = rules.document(view, id, *source.committed()))
        documents[document->ref.id + "/" + document->ref.routing] = document->body;
    }
    return documents;
  }

  std::map<std::string, std::string> indexed(const View& view) const {
    std::map<std::string, std::string> documents;
    for (const DocumentRef& ref : cluster.list(view.index))
      documents[ref.id + "/" + ref.routing] = cluster.get(view.index, ref).source;
    return documents;
  }

  Environment environment{1};
  Dice table_dice{1};
  Source source{table_dice};
  Cluster cluster{environment};
  StateIndex state{environment};
  const Rules rules{.routes_by_shelf = true};
};

void run_backfill(Commands& commands, const Commands::Call& call) { commands.backfill(call); }

TEST_CASE_METHOD(RunnerFixture, "the threads keep all indices right through a reindex and a blocked index") {
  run("", run_backfill);
  const std::string old_uuid = cluster.uuid_of(kStockView.index);
  std::optional<std::string> failure;
  run(kStockView.index, [&](Commands& commands, const Commands::Call& call) {
    cluster.set_obstacle(kItemsView.index, Cluster::Obstacle::blocked);
    std::jthread application{[&] { change_tables(200); }};
    const auto load = [&] { return rules.config(); };
    failure = commands.reindex(call, load, true);
    application.join();
    const auto is_parked = [&] { return state.checkpoint()->backlogs.contains(kItemsView.index); };
    poll_until(is_parked, call.stop);
    cluster.set_obstacle(kItemsView.index, Cluster::Obstacle::none);
    change_tables(20);
    poll_until(std::not_fn(is_parked), call.stop);
  });

  CHECK(failure.value_or("").empty());
  CHECK(cluster.uuid_of(kStockView.index) != old_uuid);
  for (const View& view : kViews) CHECK(indexed(view) == expected(view));
  CHECK(offset_of(state.checkpoint()->position) == source.end());
  CHECK(state.checkpoint()->backlogs.empty());
  CHECK(environment.violation().empty());
}

TEST_CASE_METHOD(RunnerFixture, "a sweep whose lookups find nothing fails, and deletes nothing") {
  run("", run_backfill);
  REQUIRE(!expected(kItemsView).empty());
  cluster.put(kItemsView.index, {"77", "0"}, "{}");
  const auto with_stray = indexed(kItemsView);

  CHECK_THROWS_WITH(run(kItemsView.index, run_backfill, Sabotage::literals_match_nothing),
                    ContainsSubstring("a lookup by that id does not find it, so nothing is deleted"));
  CHECK(indexed(kItemsView) == with_stray);

  run(kItemsView.index, run_backfill);
  CHECK(indexed(kItemsView) == expected(kItemsView));
}

}  // namespace
}  // namespace tailrace::simulation
