#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "lib/model/keys.hpp"

namespace tailrace {

// A document that the sink refused. Its content is not kept: a retry makes it again from the row.
struct DeadLetter {
  std::string routing;
  std::string reason;
  int64_t time = 0;  // Seconds since 1970.

  bool operator==(const DeadLetter&) const = default;
};

struct LetterKey {
  std::string target;
  std::string id;
  std::string member;

  bool operator==(const LetterKey&) const = default;
  auto operator<=>(const LetterKey&) const = default;
};

using DeadLetters = std::map<LetterKey, DeadLetter>;

inline DeadLetters dead_letters_of(const DeadLetters& letters, const std::string& target) {
  return {letters.lower_bound({target}), letters.lower_bound({target + '\0'})};
}

inline std::set<DocumentRef> refs_in(const DeadLetters& letters) {
  std::set<DocumentRef> refs;
  for (const auto& [key, letter] : letters) refs.insert({key.id, letter.routing, key.member});
  return refs;
}

}  // namespace tailrace
