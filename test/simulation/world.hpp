#pragma once

#include "test/simulation/auditor.hpp"

namespace tailrace::simulation {

// How often each situation has come about, so that a range of seeds can show that it reaches them all.
using Coverage = std::map<std::string, size_t>;

// A source, a cluster, a leader, a standby and an operator, on one thread. The seed decides all.
class World {
 public:
  World(uint64_t seed, Sabotage sabotage, Coverage& coverage);
  World(const World&) = delete;
  ~World();

  // A storm of changes and faults comes first, and then a calm in which all must be delivered. Throws if a promise is
  // broken.
  void run();

 private:
  using Views = std::vector<View>;

  void run_storm();
  void change_tables();
  void make_trouble();
  void operate();
  void obstruct();
  void edit_rules(const Rules& rules);
  void order_reindex(const std::string& index, Commands::Reindexing extent);

  void converge(const Views& views);
  void settle_decisions(const View& view);
  void rehearse_slip();

  void pass(Clock::duration span);
  void wait_until(const std::function<bool()>& holds, std::string_view what);
  Process* leader() const;
  void note_coverage();

  Environment environment_;
  Dice& dice_ = environment_.dice;
  Scheduler scheduler_{dice_};
  Coverage& coverage_;
  Source source_{dice_, dice_.one_of<size_t>({0, 0, 0, 10, 30})};
  Cluster cluster_{environment_};
  StateIndex state_{environment_};
  const Servers servers_{environment_, source_, cluster_, state_};
  Rules rules_{.routes_by_shelf = dice_.chance(60)};
  const Auditor auditor_{servers_, rules_};
  Views unobstructed_{kViews.begin(), kViews.end()};
  const bool audits_ = dice_.chance(20);  // Not in most seeds, because an audit may mend what a bug has left.
  bool awaits_flood_ = false;
  std::vector<std::unique_ptr<Process>> processes_;  // Those that have crashed stay until their threads have ended.
};

}  // namespace tailrace::simulation
