#include "lib/engine/reconcile_timer.hpp"

namespace tailrace {

void ReconcileTimer::queue_those_due() {
  if (Clock::now() < next_look_) return;
  next_look_ = Clock::now() + 500ms;
  const Layout layout = layout_.get();
  if (std::ranges::all_of(layout.rules(), [](const Rule* rule) { return rule->reconcile_every == 0s; })) return;
  for (const auto& [target, state] : registry_.all()) {
    for (const auto& [table, followed] : state.tables) {
      auto every = std::chrono::milliseconds::max();
      for (const Route& route : layout.routes_from(table, target)) {
        if (route.rule->reconcile_every > 0s) every = std::min(every, route.rule->reconcile_every);
      }
      if (every != std::chrono::milliseconds::max())
        queue_if_due(target, table, followed.reconciled_at, std::chrono::ceil<std::chrono::seconds>(every));
    }
  }
}

void ReconcileTimer::queue_if_due(const std::string& target, const TableName& table, int64_t last,
                                  std::chrono::seconds every) {
  const int64_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  // The clock may have been put back.
  if (std::abs(now - last) < every.count()) return;
  // The first period starts when the table is first seen. The config asks for the job, so it runs even with
  // reconcile = "report".
  if (last != 0) jobs_.add(reconcile_job(target, table, true, "reconcile_every has passed"));
  registry_.update(target, [&](IndexState& state) {
    if (const auto found = state.tables.find(table); found != state.tables.end()) found->second.reconciled_at = now;
  });
}

}  // namespace tailrace
