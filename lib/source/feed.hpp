#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "lib/source/read_mark.hpp"
#include "lib/source/receiver.hpp"

namespace tailrace {

// Learns of changes to the tables, and hands them to the engine. Each kind of source has one.
class Feed {
 public:
  // The part of the source's history to follow, as the command line gives it.
  struct Span {
    std::string from;
    std::string until;
    bool dry_run = false;
    bool clean_run = false;
  };

  virtual ~Feed() = default;

  // Resumes at the receiver's position, and returns at the end of the span. The engine calls it again after an Outage,
  // and after stopping it to change the rules.
  virtual void run(Receiver& receiver, const std::stop_token& stop) = 0;

  // Returns a test that becomes true once a published position covers all that the source has committed so far. Any
  // thread may call this function and the test.
  virtual std::function<bool()> fence(const std::stop_token& /*stop*/) {
    return [] { return true; };
  }

  // A feed that follows a stream keeps it up if the source has a `read_url`.
  const ReadMark& read_mark() const { return read_mark_; }

 protected:
  ReadMark read_mark_;
};

// The subject under which an outage of the source is reported. A feed clears it as soon as it hears from the source.
inline const std::string kSourceSubject = "source";

}  // namespace tailrace
