#include "test/harness/browser.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "test/harness/proxies.hpp"

namespace tailrace::test {
namespace {

std::string as_literal(const std::string& text) { return Json{Json::Kind::string, text}.dump(); }

std::string url_at(const std::string& port) { return "http://127.0.0.1:" + port; }

}  // namespace

Browser::Browser() : port_{std::to_string(free_port())}, driver_{{"chromedriver", "--port=" + port_}} {
  if (!eventually([&] { return send_http(url_at(port_), {.target = "/status"}).status == 200; }))
    throw std::runtime_error("chromedriver did not start:\n" + driver_.log());
  // On a pipe, the browser ends with its driver, even if the test is killed.
  const auto flags = fmt::format(
      R"("--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
         "--disable-background-networking", "--disable-component-update", "--disable-sync", {}{})",
      as_literal("--user-data-dir=" + profile_.path().string()), geteuid() == 0 ? R"(, "--no-sandbox")" : "");
  const Json session = call("", R"({"capabilities":{"alwaysMatch":{"goog:chromeOptions":{"args":[)" + flags + "]}}}}");
  session_ = '/' + session["sessionId"].text;
  set_width(1280);
}

Browser::~Browser() { send_http(url_at(port_), {"DELETE", "/session" + session_}); }

Json Browser::call(const std::string& path, const std::string& body) const {
  const auto reply = send_http(url_at(port_), {"POST", "/session" + session_ + path, body});
  if (reply.status != 200) throw std::runtime_error(fmt::format("the browser refused {}: {}", body, reply.body));
  return reply.json()["value"];
}

void Browser::open(const std::string& url) const { call("/url", R"({"url":)" + as_literal(url) + '}'); }

// A window cannot be as narrow as a phone.
void Browser::set_width(int pixels) const {
  call("/goog/cdp/execute", fmt::format(R"({{"cmd": "Emulation.setDeviceMetricsOverride", "params":
      {{"width": {}, "height": 900, "deviceScaleFactor": 1, "mobile": false}}}})",
                                        pixels));
}

Json Browser::evaluate(const std::string& expression) const {
  return call("/execute/sync", R"({"args":[],"script":)" + as_literal("return (" + expression + ')') + '}');
}

std::string Browser::text(const std::string& selector) const {
  return evaluate("[...document.querySelectorAll(" + as_literal(selector) + ")].map(e => e.innerText).join('\\n')")
      .text;
}

Verdict Browser::shows(const std::string& selector, const std::string& part) const {
  if (eventually([&] { return contains(text(selector), part); })) return {};
  return {false, fmt::format("{} lacks \"{}\" in the page:\n{}", selector, part, text("body"))};
}

void Browser::save_screenshot(const fs::path& png) const {
  const Json size = evaluate("[innerWidth, document.documentElement.scrollHeight]");
  const Json shot = call("/goog/cdp/execute", fmt::format(R"({{"cmd": "Page.captureScreenshot", "params":
      {{"captureBeyondViewport": true, "clip": {{"x": 0, "y": 0, "width": {}, "height": {}, "scale": 1}}}}}})",
                                                          size.items.at(0).text, size.items.at(1).text));
  output_of({"base64", "--decode"}, {.input = shot["data"].text, .output = png});
}

}  // namespace tailrace::test
