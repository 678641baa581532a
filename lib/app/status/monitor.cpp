#include "lib/app/status/monitor.hpp"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>

#include "lib/app/status/metrics.hpp"
#include "lib/base/text.hpp"
#include "status_page.hpp"

namespace tailrace {
namespace {

constexpr auto kSampleEvery = 2s;
constexpr size_t kMostSamples = 15min / kSampleEvery;

std::string new_nonce() {
  std::array<char, 16> bytes{};
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) != 1)
    throw std::runtime_error{"the system gives no random numbers"};
  Buffer hex;
  json::append_hex({bytes.data(), bytes.size()}, hex);
  return std::string{hex.view()};
}

// The status goes in as JSON with no "<", which therefore cannot end its element. Only our own script and style run.
web::Reply page_with(std::string status) {
  const auto nonce = new_nonce();
  boost::replace_all(status, "<", "\\u003c");
  auto page = boost::replace_all_copy(std::string{kStatusPage}, "{{nonce}}", nonce);
  boost::replace_first(page, "{{status}}", status);
  return {200, std::move(page), "text/html; charset=utf-8",
          fmt::format("default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; connect-src 'self'; "
                      "img-src data:; base-uri 'none'; form-action 'none'",
                      nonce)};
}

web::Reply readiness_of(const Status& status) {
  if (status.ready()) return {200, "ready\n"};
  std::string why = fmt::format("not ready: {}\n", name_of(status.phase));
  for (const Health::Trouble& trouble : status.troubles)
    why += printable(trouble.subject + ": " + trouble.message) + "\n";
  return {503, why};
}

}  // namespace

Monitor::Monitor(const std::optional<HttpConfig>& config, const Health& health)
    : probe_{[&health] { return status_of(health, {}); }}, last_sample_time_{Clock::now() - kSampleEvery} {
  if (!config) return;
  server_.emplace(*config, [this](std::string_view path, std::string_view query) { return answer(path, query); });
  sampler_ = EventLoop::instance().repeat(kSampleEvery, [this] { take_sample(); });
}

Monitor::Probe Monitor::exchange(Probe probe) {
  const std::scoped_lock lock{mutex_};
  return std::exchange(probe_, std::move(probe));
}

Status Monitor::look() {
  const std::scoped_lock lock{mutex_};
  return probe_();
}

void Monitor::take_sample() {
  const Status status = look();
  const auto now = Clock::now();
  const uint64_t sent = status.figures.written + status.figures.deleted;
  const std::scoped_lock lock{mutex_};
  // A new engine counts from zero.
  const uint64_t more = sent >= sent_at_last_sample_ ? sent - sent_at_last_sample_ : sent;
  history_.push_back({std::chrono::system_clock::now(), status.lag_seconds.value_or(0),
                      static_cast<double>(more) / in_seconds(now - last_sample_time_), status.is_lag_known()});
  if (history_.size() > kMostSamples) history_.pop_front();
  sent_at_last_sample_ = sent;
  last_sample_time_ = now;
}

std::string Monitor::status_with_history() {
  auto status = to_json(look());
  auto& history = status["history"].emplace_array();
  const std::scoped_lock lock{mutex_};
  for (const Sample& sample : history_) {
    history.push_back({{"time", std::chrono::system_clock::to_time_t(sample.time)},
                       {"lag_seconds", sample.lag_seconds},
                       {"lag_known", sample.is_lag_known},
                       {"documents_per_second", sample.documents_per_second}});
  }
  return serialize(status);
}

web::Reply Monitor::answer(std::string_view path, std::string_view query) {
  if (path == "/") return page_with(status_with_history());
  if (path == "/status")
    return {200, query == "history" ? status_with_history() : serialize(to_json(look())), "application/json"};
  if (path == "/metrics") return {200, to_metrics(look()), "text/plain; version=0.0.4; charset=utf-8"};
  if (path == "/readyz") return readiness_of(look());
  // Looking takes the engine's locks, so a process that is stuck on one of them does not answer.
  if (path == "/healthz") return {200, fmt::format("{}\n", name_of(look().phase))};
  return {404, "there are /, /status, /metrics, /healthz and /readyz\n"};
}

}  // namespace tailrace
