#include "lib/sink/file/file_sink.hpp"

#include <fcntl.h>

#include <fstream>

#include "lib/base/errors.hpp"
#include "lib/base/log.hpp"

namespace tailrace {
namespace {

// A crash can leave half an action at the end of the file. The replay writes the action again, so the half is removed.
void drop_torn_action(const std::filesystem::path& path) {
  std::ifstream in{path, std::ios::binary};
  auto end = static_cast<std::streamoff>(std::filesystem::file_size(path));
  // Returns the offset just after the last newline before `limit`.
  const auto line_start = [&](std::streamoff limit) {
    std::string block;
    while (limit > 0) {
      block.resize(static_cast<size_t>(std::min<std::streamoff>(limit, 1 << 16)));
      limit -= std::ssize(block);
      in.seekg(limit).read(block.data(), std::ssize(block));
      if (const auto at = block.rfind('\n'); at != block.npos) return limit + static_cast<std::streamoff>(at) + 1;
    }
    return limit;
  };
  end = line_start(end);
  const auto last_line = line_start(end - 1);
  std::string start(20, ' ');
  if (end > 0) in.seekg(last_line).read(start.data(), std::ssize(start));
  if (start.starts_with(R"({"index":{"_index":)") || start.starts_with(R"({"update":{"_index":)")) end = last_line;
  std::filesystem::resize_file(path, static_cast<uintmax_t>(end));
}

}  // namespace

std::unique_ptr<FileSink> FileSink::to_standard_output() {
  return std::make_unique<FileSink>(File::standard_output(), false);
}

std::unique_ptr<FileSink> FileSink::appending_to(const std::filesystem::path& path) try {
  if (std::filesystem::is_regular_file(path)) drop_torn_action(path);
  return std::make_unique<FileSink>(File{path, O_WRONLY | O_CREAT | O_APPEND}, true);
} catch (const std::system_error& error) {
  throw SetupError{error.what(), "give sink.url a file that tailrace may write"};
}

void FileSink::submit(const Actions& actions, Purpose) {
  file_.write(actions.lines());
  for (size_t at = 0; at < actions.size(); ++at) {
    if (actions.verb(at) != Verb::reject) continue;
    const Action action = actions[at];
    log::warning("no document {} for {}: {}", action.address.id, action.address.target->name, action.body);
    ++rejected_;
  }
  printed_ += actions.size();
}

}  // namespace tailrace
