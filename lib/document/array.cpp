#include "lib/document/array.hpp"

#include "lib/document/number.hpp"

namespace tailrace {
namespace {

constexpr int kMaxDimensions = 6;  // PostgreSQL's own limit.

struct ArrayWriter {
  const ValueFormat& format;
  WriteValue write_element;
  std::string_view rest;
  Buffer& out;

  void require(bool valid) const {
    if (!valid) format.refuse("is not a well-formed array");
  }

  void array(int depth) {
    require(depth <= kMaxDimensions && take(rest, '{'));
    out.push_back('[');
    for (bool first = true; !take(rest, '}'); first = false) {
      require(first || take(rest, ','));
      if (!first) out.push_back(',');
      if (rest.starts_with('{')) {
        array(depth + 1);
      } else if (!element()) {
        out.append("null");
      }
    }
    out.push_back(']');
  }

  bool element() {
    if (take(rest, '"')) return write_element(format, as_cell(unquoted()), out);
    const std::string_view bare = rest.substr(0, rest.find_first_of(",}"));
    require(!bare.empty());
    rest.remove_prefix(bare.size());
    return bare != "NULL" && write_element(format, bare, out);
  }

  std::string_view unquoted() {
    thread_local Buffer text;
    text.clear();
    while (!take(rest, '"')) {
      take(rest, '\\');
      require(!rest.empty());
      text.push_back(rest.front());
      rest.remove_prefix(1);
    }
    return text.view();
  }

  // Inside an array, bytes are still in PostgreSQL's \x00ff.
  std::string_view as_cell(std::string_view text) const {
    if (format.column.type != Type::binary) return text;
    thread_local Buffer bytes;
    bytes.clear();
    require(text.starts_with("\\x") && append_unhexed(text.substr(2), bytes));
    return bytes.view();
  }
};

}  // namespace

void write_array(const ValueFormat& format, WriteValue write_element, std::string_view text, Buffer& out) {
  // An array that does not count from one starts with its bounds: [0:1]={a,b}.
  if (text.starts_with('[')) text.remove_prefix(text.find('=') + 1);
  ArrayWriter writer{format, write_element, text, out};
  writer.array(1);
  writer.require(writer.rest.empty());
}

}  // namespace tailrace
