#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "lib/base/errors.hpp"

namespace tailrace::check {

struct Finding {
  enum class Level { fine, warning, problem };

  Level level = Level::fine;
  std::string text;
  std::string remedy;

  bool operator==(const Finding&) const = default;
};

// What was found in one part of the set-up. Rules that share a cause get one finding.
class Report {
 public:
  explicit Report(std::string title) : title_{std::move(title)} {}

  const std::string& title() const { return title_; }
  const std::vector<Finding>& findings() const { return findings_; }

  void fine(std::string text) { add({Finding::Level::fine, std::move(text)}); }
  void warning(std::string cause, std::string remedy) {
    add({Finding::Level::warning, std::move(cause), std::move(remedy)});
  }
  void warning(const SetupError& doubt) { warning(doubt.cause(), doubt.remedy()); }
  void problem(std::string cause, std::string remedy) {
    add({Finding::Level::problem, std::move(cause), std::move(remedy)});
  }

  // Runs one step. If it fails, that is a problem and the other steps still run.
  bool attempt(auto&& step) {
    try {
      step();
      return true;
    } catch (const SetupError& mistake) {
      problem(mistake.cause(), mistake.remedy());
    } catch (const Outage& outage) {
      problem(outage.what(), "see that the server is up at the config's scheme, host and port, and lets this user in");
    }
    return false;
  }

 private:
  void add(Finding finding) {
    if (std::ranges::find(findings_, finding) == findings_.end()) findings_.push_back(std::move(finding));
  }

  std::string title_;
  std::vector<Finding> findings_;
};

}  // namespace tailrace::check
