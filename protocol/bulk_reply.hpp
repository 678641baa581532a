// What the sink's answer to a bulk request means for each action in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tailrace::bulk {

// How much a reply is asked to tell.
enum class Detail : uint8_t {
  items,    // The outcome of each action.
  summary,  // Only whether any has failed, which is less work for both sides.
};

// The request's `filter_path`.
std::string_view filter_for(Detail detail);

enum class Verdict : uint8_t {
  done,
  retry,     // The sink is busy.
  blocked,   // The index cannot take it for now: it is missing, closed or blocked, for example.
  conflict,  // Someone else wrote a higher version.
  refused,   // The document's own fault.
};

struct Item {
  Verdict verdict = Verdict::done;
  std::string reason;
  uint64_t stored_version = 0;  // For a conflict, if the sink names it.
};

struct Reply {
  enum class Kind : uint8_t {
    items,
    some_failed,   // A summary does not say which.
    unacceptable,  // The whole request is too large, or has an action that the sink cannot parse.
    overloaded,    // A smaller request may do better.
    failed,
  };

  Kind kind = Kind::failed;
  std::string reason;       // Empty for `items` and `some_failed`.
  std::vector<Item> items;  // One for each action.
};

// Anything but an item for each of the `actions`, or a summary that was asked for, counts as a failure. It may
// reallocate `body`, because the parser needs padding.
Reply read_reply(long status, std::string& body, size_t actions, Detail detail);

// Describes a failed answer to any request, as in "HTTP 403 security_exception: ...".
std::string describe_refusal(long status, std::string& body);

}  // namespace tailrace::bulk
