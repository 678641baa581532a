#include "lib/engine/audit_timer.hpp"

namespace tailrace {

void AuditTimer::queue_those_due(Schedule::Time now) {
  const int64_t second = std::chrono::system_clock::to_time_t(now);
  if (std::exchange(looked_at_, second) == second) return;
  const Layout layout = layout_.get();
  for (const auto& [target, state] : registry_.all()) {
    if (layout.is_generation(target)) continue;
    if (!config_) {
      jobs_.cancel_all(target, is_audit);
      if (state.audit_period_began_at != 0) begin_period(target, 0);
    } else if (layout.is_being_replaced(target) && has_mixed_rules(state)) {
      // The audit would take the edit for damage, and do the reindex's work a second time.
      jobs_.cancel_all(target, is_audit);
    } else if (!state.tables.empty()) {
      queue_if_due(target, state.audit_period_began_at, second);
    }
  }
  if (config_) jobs_.allow_audits();
}

void AuditTimer::queue_if_due(const std::string& target, int64_t began_at, int64_t now) {
  // The index is seen for the first time, or the clock was put back.
  if (began_at == 0 || began_at > now) return begin_period(target, now);
  if (!has_passed(began_at, now) || jobs_.has_audit(target)) return;
  // The job comes first, so that no checkpoint has the new period without it.
  jobs_.add(audit_job(target));
  begin_period(target, now);
}

bool AuditTimer::has_passed(int64_t began_at, int64_t now) const {
  using std::chrono::system_clock;
  if (!config_->schedule) return std::chrono::seconds{now - began_at} >= config_->every;
  return config_->schedule->next_after(system_clock::from_time_t(began_at)) <= system_clock::from_time_t(now);
}

void AuditTimer::begin_period(const std::string& target, int64_t at) {
  if (registry_.knows(target)) registry_.update(target, [&](IndexState& state) { state.audit_period_began_at = at; });
}

}  // namespace tailrace
