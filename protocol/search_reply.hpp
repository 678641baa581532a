// Documents in the sink's answers to _mget and to a scroll.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace tailrace::search {

struct Hit {
  std::string_view id;
  std::string_view routing;
  std::string_view index;
  std::string_view source;  // The bytes that were written.
  bool found = true;
};

struct Reply {
  std::span<Hit> hits;
  std::string_view scroll_id;
  uint64_t total = 0;  // How many documents match, on all pages together.
};

// It keeps its memory from one page to the next, which would otherwise cost as much as the parsing.
class ReplyReader {
 public:
  ReplyReader();
  ~ReplyReader();

  // Throws DecodeError unless the answer is whole, so that a failed shard is never mistaken for missing documents. A
  // missing index counts as empty. The result is valid until the next call, or the reader's end.
  Reply read(std::string body);

 private:
  struct Parser;

  std::unique_ptr<Parser> parser_;
  std::string body_;
  std::vector<Hit> hits_;
};

}  // namespace tailrace::search
