#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "lib/config/config.hpp"

namespace tailrace {

class Intake;

// Learns of changes to the tables, and hands them to the engine.
class Feed {
 public:
  // As the command line gives them; empty where it does not.
  struct Span {
    std::string from;
    std::string until;
    bool dry_run = false;
    bool clean_run = false;
  };

  // The feed of the config's source and mode. Throws SetupError for a span that it cannot serve.
  static std::unique_ptr<Feed> open(const Config& config, const Span& span);
  // Brings no changes: for commands that only read the tables. With `fills`, it has them backfilled.
  static std::unique_ptr<Feed> still(const Config& config, bool fills);
  virtual ~Feed() = default;

  // Carries on from the intake's latest state, and returns at the end of the span. The engine calls it again after
  // an Outage, and after stopping it to change the rules.
  virtual void run(Intake& intake, const std::stop_token& stop) = 0;

  // Gives a test that comes true once every change that the source has committed by now is in a published mark.
  // Thread-safe, and so is the test.
  virtual std::function<bool()> fence(const std::stop_token& /*stop*/) {
    return [] { return true; };
  }
};

}  // namespace tailrace
