#include "lib/sink/elastic/keychain.hpp"

#include "lib/base/log.hpp"
#include "lib/sink/elastic/aws_credentials.hpp"

namespace tailrace {
namespace {

constexpr auto kEarliestRenewal = 5min;
constexpr auto kPauseBetweenFetches = 1s;
constexpr auto kPauseAfterFailedRenewal = 10s;

}  // namespace

Keychain::Keychain(const SinkConfig& config) {
  if (!config.aws_region.empty()) {
    source_ = [&config](const std::stop_token& stop) { return aws::find_credentials(config.aws_region, stop); };
  } else if (config.password_command.is_set()) {
    source_ = [&config](const std::stop_token& stop) {
      return Credentials{config.user, config.password_command.run(stop)};
    };
  } else {
    held_ = std::make_shared<const Credentials>(Credentials{config.user, config.password});
  }
}

Keychain::Held Keychain::get(Clock::time_point since) {
  const std::scoped_lock lock{mutex_};
  if (!source_) return held_;
  const auto now = WallClock::now();
  if (now >= usable_until_) held_.reset();
  if (!held_ && failure_ && failure_->time + kPauseBetweenFetches > since) {
    if (failure_->remedy.empty()) throw Outage{failure_->cause};
    throw SetupError{failure_->cause, failure_->remedy};
  }
  if ((!held_ || now >= renew_at_) && !std::exchange(is_fetching_, true))
    fetcher_ = std::jthread{[this](const std::stop_token& stop) { fetch(stop); }};
  return held_;
}

bool Keychain::discard(const Held& refused) {
  const std::scoped_lock lock{mutex_};
  if (source_ && held_ == refused) held_.reset();
  return source_ != nullptr;
}

void Keychain::renew() {
  const std::scoped_lock lock{mutex_};
  renew_at_ = std::min(renew_at_, WallClock::now() + kPauseBetweenFetches);
}

void Keychain::fetch(const std::stop_token& stop) try { keep(source_(stop)); } catch (const Stopped&) {
  // The keychain is being destroyed.
} catch (const SetupError& mistake) {
  fail({mistake.cause(), mistake.remedy(), Clock::now()});
} catch (const std::exception& error) {
  fail({error.what(), "", Clock::now()});
}

void Keychain::keep(Credentials fresh) {
  const std::scoped_lock lock{mutex_};
  renew_at_ = usable_until_ = WallClock::time_point::max();
  if (fresh.expires) {
    // If they seem to have expired already, our clock may be wrong. The cluster is the judge of that.
    const auto now = WallClock::now();
    usable_until_ = std::max(*fresh.expires, now + kPauseBetweenFetches);
    renew_at_ = usable_until_ - std::min<WallClock::duration>((usable_until_ - now) / 2, kEarliestRenewal);
  }
  held_ = std::make_shared<const Credentials>(std::move(fresh));
  failure_.reset();
  is_fetching_ = false;
}

void Keychain::fail(Failure failure) {
  const std::scoped_lock lock{mutex_};
  if (held_ && !failure_) log::warning("the sink's credentials were not renewed, and stay in use: {}", failure.cause);
  renew_at_ = WallClock::now() + kPauseAfterFailedRenewal;
  failure_ = std::move(failure);
  is_fetching_ = false;
}

}  // namespace tailrace
