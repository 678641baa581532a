#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>

namespace tailrace {

// A document that the sink refused. Its content is not kept: a retry makes it again from the row.
struct DeadLetter {
  std::string routing;
  std::string reason;
  int64_t time = 0;  // Seconds since 1970.

  bool operator==(const DeadLetter&) const = default;
};

// By target and id.
using DeadLetters = std::map<std::pair<std::string, std::string>, DeadLetter>;

inline DeadLetters dead_letters_of(const DeadLetters& letters, const std::string& target) {
  return {letters.lower_bound({target, ""}), letters.lower_bound({target + '\0', ""})};
}

}  // namespace tailrace
