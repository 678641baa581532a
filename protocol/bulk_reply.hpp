// What the sink's answer to a bulk request means for each action in it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tailrace::bulk {

// The filter keeps `status`, which every item has, so that no item is dropped and the order is kept.
inline constexpr std::string_view kReplyFilter = "error,items.*.status,items.*.error";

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
    unacceptable,  // The whole request is too large, or has an action that the sink cannot parse.
    overloaded,    // A smaller request may do better.
    failed,
  };

  Kind kind = Kind::failed;
  std::string reason;       // Empty if there are items.
  std::vector<Item> items;  // One for each action.
};

// Anything but a whole and consistent answer for `actions` actions counts as a failure. It may reallocate `body`,
// because the parser needs padding.
Reply read_reply(long status, std::string& body, size_t actions);

// Describes a failed answer to any request, as in "HTTP 403 security_exception: ...".
std::string describe_refusal(long status, std::string& body);

}  // namespace tailrace::bulk
