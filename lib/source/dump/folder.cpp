#include "lib/source/dump/folder.hpp"

#include <fmt/core.h>

#include <array>

#include "lib/source/dump/input.hpp"

namespace tailrace::dump {
namespace {

constexpr size_t kMaxDescriptionBytes = 16 << 20;

// Other files, such as the log of this import, must not count as a change of the dump.
bool belongs_to_a_dump(std::string_view name) {
  static constexpr std::array kEndings{".sql", ".txt", ".tsv", ".csv", ".dat", ".json"};
  if (name.starts_with('.') || name.starts_with("load-progress")) return false;
  return name == "metadata" || name.starts_with("metadata.partial") ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return lower_case(name).ends_with(ending); });
}

}  // namespace

std::string unpacked_name(std::string name) {
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.resize(name.rfind('.'));
  return name;
}

Folder::Folder(const std::filesystem::path& place) try : path{place} {
  for (const auto& entry : std::filesystem::directory_iterator{place}) {
    const std::string name = unpacked_name(entry.path().filename());
    if (!belongs_to_a_dump(name)) {
      if (!belongs_to_a_dump(entry.path().stem().string())) continue;
      // Rows must not go missing because their file is packed in a way that Input refuses.
      if (entry.is_regular_file()) std::ignore = Input{entry.path()};
      continue;
    }
    // A link that leads nowhere is listed, so that reading it fails.
    if (entry.exists() && !entry.is_regular_file()) continue;
    if (const auto [other, is_new] = files.emplace(name, entry.path()); !is_new) {
      throw SetupError{fmt::format("the dump has both {} and {}", other->second.string(), entry.path().string()),
                       "remove one of them"};
    }
  }
} catch (const std::filesystem::filesystem_error& error) {
  throw SetupError{fmt::format("cannot read the dump {}: {}", error.path1().string(), error.code().message()),
                   "check the folder's permissions"};
}

std::string Folder::read(const std::string& name) const {
  const auto file = files.find(name);
  if (file == files.end()) throw incomplete("it has no " + name);
  Input input{file->second};
  std::string text;
  std::array<char, 16 << 10> block{};
  while (const size_t size = input.read(block)) {
    text.append(block.data(), size);
    if (text.size() > kMaxDescriptionBytes)
      throw SetupError{file->second.string() + " is larger than 16 MiB", "dump fewer tables, or in larger chunks"};
  }
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

SetupError Folder::incomplete(const std::string& why) const {
  return {fmt::format("the dump {} is incomplete: {}", path.string(), why),
          "wait until the dump tool has finished, or copy or make the dump again, with its definitions"};
}

}  // namespace tailrace::dump
