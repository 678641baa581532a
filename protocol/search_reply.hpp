// Documents in the sink's answers to _mget and to a scroll.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tailrace::search {

struct Hit {
  std::string id;
  std::string routing;
  std::string index;
  bool found = true;
  std::string_view source;  // The bytes that were written, as a view into the reply.
};

struct Reply {
  std::vector<Hit> hits;
  std::string scroll_id;
};

// Throws DecodeError unless the answer is whole, so that a failed shard is never mistaken for missing documents. A
// missing index counts as empty. It may reallocate `body`, because the parser needs padding.
Reply read_reply(std::string& body);

}  // namespace tailrace::search
