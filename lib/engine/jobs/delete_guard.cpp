#include "lib/engine/jobs/delete_guard.hpp"

#include "lib/base/progress.hpp"

namespace tailrace {
namespace {

unsigned most_percent(const std::vector<const Rule*>& rules) {
  unsigned percent = 100;
  for (const Rule* rule : rules) percent = std::min(percent, rule->max_delete_percent);
  return percent;
}

}  // namespace

std::optional<std::string> excess_of_deletes(const std::vector<const Rule*>& rules, uint64_t to_delete,
                                             uint64_t total) {
  if (to_delete == 0) return std::nullopt;
  if (to_delete == total) return fmt::format("all of its {} documents", with_commas(total));
  const unsigned percent = most_percent(rules);
  if (to_delete * 100 <= total * percent) return std::nullopt;
  return fmt::format("{} of its {} documents, which is over max_delete_percent = {}", with_commas(to_delete),
                     with_commas(total), percent);
}

DeleteGuard::Verdict DeleteGuard::step() {
  if (verdict_ != Verdict::counting) return verdict_;
  context_.writer.await_stream();
  const Sweep::Page page = sweep_.next();
  if (page.is_first) to_delete_ = total_ = 0;
  to_delete_ += page.strays.size();
  total_ += page.own;

  const auto rules = context_.reader.layout().rules_of(target_);
  const bool keeps_enough = most_percent(rules) == 100 && to_delete_ < total_;
  if (!page.is_last && !keeps_enough) return verdict_;
  const auto excess = excess_of_deletes(rules, to_delete_, total_);
  if (excess) {
    context_.registry.set_undeleted(
        target_, fmt::format("a pass is held, as the rules now in force would delete {}; correct the config or, if "
                             "that is meant, run `tailrace verify --repair --force --index {}`",
                             *excess, target_));
  }
  return verdict_ = excess ? Verdict::held : Verdict::allowed;
}

}  // namespace tailrace
