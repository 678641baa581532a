#include "lib/app/status/monitor.hpp"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/serialize.hpp>

#include "lib/app/status/metrics.hpp"
#include "lib/base/json.hpp"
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

web::Reply readiness_of(const Overview& overview) {
  std::string why;
  for (const auto& [name, status] : overview.sinks) {
    if (status.ready()) continue;
    why += fmt::format("{}not ready: {}\n", overview.sinks.size() > 1 ? "[" + name + "] " : "", name_of(status.phase));
    for (const Health::Trouble& trouble : status.troubles)
      why += printable(trouble.subject + ": " + trouble.message) + "\n";
  }
  return why.empty() ? web::Reply{200, "ready\n"} : web::Reply{503, why};
}

}  // namespace

Monitor::Monitor(const std::optional<HttpConfig>& config, std::function<Overview()> look)
    : look_{std::move(look)}, last_sample_time_{Clock::now() - kSampleEvery} {
  if (!config) return;
  server_.emplace(*config, [this](std::string_view path, std::string_view query) { return answer(path, query); });
  sampler_ = EventLoop::instance().repeat(kSampleEvery, [this] { take_samples(); });
}

void Monitor::take_samples() {
  const Overview overview = look_();
  const auto now = Clock::now();
  const std::scoped_lock lock{mutex_};
  std::erase_if(histories_, [&](const auto& history) { return !overview.sinks.contains(history.first); });
  for (const auto& [name, status] : overview.sinks) {
    auto& [samples, sent_before] = histories_[name];
    const uint64_t sent = status.figures.written + status.figures.deleted;
    // A new engine counts from zero.
    const uint64_t more = sent >= sent_before ? sent - sent_before : sent;
    samples.push_back({std::chrono::system_clock::now(), status.lag_seconds.value_or(0),
                       static_cast<double>(more) / in_seconds(now - last_sample_time_), status.is_lag_known()});
    if (samples.size() > kMostSamples) samples.pop_front();
    sent_before = sent;
  }
  last_sample_time_ = now;
}

std::string Monitor::status(bool with_history) {
  const Overview overview = look_();
  auto documents = documents_of(overview);
  const std::scoped_lock lock{mutex_};
  for (auto& document : documents) {
    if (!with_history) break;
    auto& history = document.value().as_object()["history"].emplace_array();
    for (const Sample& sample : histories_[document.key()].samples) {
      history.push_back({{"time", std::chrono::system_clock::to_time_t(sample.time)},
                         {"lag_seconds", sample.lag_seconds},
                         {"lag_known", sample.is_lag_known},
                         {"documents_per_second", sample.documents_per_second}});
    }
  }
  return serialize(combine_statuses(std::move(documents), overview.reload));
}

web::Reply Monitor::answer(std::string_view path, std::string_view query) {
  if (path == "/") return page_with(status(true));
  if (path == "/status") return {200, status(query == "history"), "application/json"};
  if (path == "/metrics") return {200, to_metrics(look_()), "text/plain; version=0.0.4; charset=utf-8"};
  if (path == "/readyz") return readiness_of(look_());
  // Looking takes the engines' locks, so a process that is stuck on one of them does not answer.
  if (path == "/healthz") return {200, text_at(combine_statuses(documents_of(look_()), {}), "/phase") + "\n"};
  return {404, "there are /, /status, /metrics, /healthz and /readyz\n"};
}

}  // namespace tailrace
