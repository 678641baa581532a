#include "lib/base/health.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

// A trouble that comes back this soon is flapping, and is logged again only if it then stays.
constexpr auto kFlapping = 30s;
constexpr auto kStaying = 5s;
constexpr size_t kRecent = 20;

}  // namespace

void Health::fail(const std::string& subject, const std::string& message) {
  const std::scoped_lock lock{mutex_};
  const auto now = Clock::now();
  Record& record = records_[subject];
  if (!record.began) {
    record.began = now;
    record.trouble = {subject, message, std::chrono::system_clock::now()};
  }
  record.trouble.message = message;
  const auto lasted = now - *record.began;
  if (patience_ && lasted > *patience_) {
    throw std::runtime_error{fmt::format("{}: {}; gave up after {:.0f} s, and running the command again carries on",
                                         subject, message, in_seconds(lasted))};
  }
  const bool flapping = record.ended && *record.began - *record.ended < kFlapping;
  if (!record.logged && (!flapping || lasted > kStaying)) {
    record.logged = true;
    log::warning("{}: {}; trying again", subject, message);
    remember(record.trouble);
  }
}

void Health::clear(const std::string& subject) {
  const std::scoped_lock lock{mutex_};
  const auto found = records_.find(subject);
  if (found == records_.end() || !found->second.began) return;
  Record& record = found->second;
  const auto now = Clock::now();
  if (record.logged) log::info("{}: recovered after {:.1f} s", subject, in_seconds(now - *record.began));
  record = {.ended = now};
}

void Health::note(const std::string& subject, const std::string& message) {
  const std::scoped_lock lock{mutex_};
  log::warning("{}: {}", subject, message);
  remember({subject, message, std::chrono::system_clock::now()});
}

void Health::remember(Trouble trouble) {
  recent_.push_back(std::move(trouble));
  if (recent_.size() > kRecent) recent_.pop_front();
}

std::vector<Health::Trouble> Health::troubles() const {
  const std::scoped_lock lock{mutex_};
  std::vector<Trouble> result;
  for (const auto& [subject, record] : records_) {
    if (record.began) result.push_back(record.trouble);
  }
  return result;
}

std::vector<Health::Trouble> Health::recent() const {
  const std::scoped_lock lock{mutex_};
  return {recent_.begin(), recent_.end()};
}

}  // namespace tailrace
