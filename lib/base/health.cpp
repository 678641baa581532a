#include "lib/base/health.hpp"

#include "lib/base/log.hpp"

namespace tailrace {
namespace {

// A trouble that comes back within kFlapping is logged again only if it then lasts for kStaying.
constexpr auto kFlapping = 30s;
constexpr auto kStaying = 5s;
constexpr size_t kRecent = 20;

[[noreturn]] void give_up(const std::string& subject, const std::string& message, Clock::duration lasted) {
  throw std::runtime_error{fmt::format("{}: {}; gave up after {:.0f} s, and running the command again carries on",
                                       subject, message, in_seconds(lasted))};
}

}  // namespace

void give_up_if_lasting(const Health::Trouble& trouble, Clock::duration patience,
                        std::chrono::system_clock::time_point from) {
  if (trouble.refusal) throw SetupError{trouble.subject + ": " + trouble.refusal->cause(), trouble.refusal->remedy()};
  const auto lasted = std::chrono::system_clock::now() - std::max(trouble.since, from);
  if (lasted > patience) give_up(trouble.subject, trouble.message, lasted);
}

void Health::fail(const std::string& subject, const std::string& message) {
  const auto lasted = record({subject, message});
  if (patience_ && lasted > *patience_) give_up(subject, message, lasted);
}

void Health::fail(const std::string& subject, const std::exception& error, const std::string& index) {
  Trouble trouble{.subject = subject, .message = error.what(), .index = index};
  if (const auto* refusal = dynamic_cast<const SetupError*>(&error)) trouble.refusal = *refusal;
  record(std::move(trouble));
}

// Returns how long the trouble has lasted.
Clock::duration Health::record(Trouble trouble) {
  const std::scoped_lock lock{mutex_};
  const auto now = Clock::now();
  Record& record = records_[trouble.subject];
  trouble.since = record.began ? record.trouble.since : std::chrono::system_clock::now();
  record.trouble = std::move(trouble);
  record.began = record.began.value_or(now);
  const auto lasted = now - *record.began;
  const bool flapping = record.ended && *record.began - *record.ended < kFlapping;
  if (!record.logged && (!flapping || lasted > kStaying)) {
    record.logged = true;
    log::warning("{}: {}; trying again", record.trouble.subject, record.trouble.message);
    remember(record.trouble);
  }
  return lasted;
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

void Health::withdraw(const std::string& subject) {
  const std::scoped_lock lock{mutex_};
  records_.erase(subject);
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
