#pragma once

#include <string>

#include "test/harness/json.hpp"
#include "test/harness/process.hpp"

namespace tailrace::test {

// A headless Chromium with one tab, driven by WebDriver.
class Browser {
 public:
  Browser();
  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;
  ~Browser();

  void open(const std::string& url) const;
  void set_width(int pixels) const;
  // The value of a JavaScript expression in the page. A promise is awaited.
  Json evaluate(const std::string& expression) const;
  // The visible text of all elements that a CSS selector finds.
  std::string text(const std::string& selector) const;
  // Waits for this to be a part of that text.
  Verdict shows(const std::string& selector, const std::string& part) const;
  void save_screenshot(const fs::path& png) const;

 private:
  Json call(const std::string& path, const std::string& body) const;

  const TempFolder profile_;
  const std::string port_;
  Process driver_;
  std::string session_;
};

}  // namespace tailrace::test
