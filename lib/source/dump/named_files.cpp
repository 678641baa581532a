#include "lib/source/dump/named_files.hpp"

#include <fmt/core.h>

namespace tailrace::dump {
namespace {

constexpr size_t kMaxOpenFiles = 16;

}  // namespace

void NamedFiles::follow(const std::string& name, const std::function<void(const std::filesystem::path&)>& read) {
  namespace fs = std::filesystem;
  const auto refusal = [&](std::string_view why) {
    return DecodeError{fmt::format("the dump reads the file {}, {}", name, why)};
  };
  if (folder_.empty()) throw refusal("but a pipe has no folder to look in; give the dump's path");
  std::error_code error;
  const fs::path folder = fs::canonical(folder_, error);
  const fs::path file = error ? fs::path{} : fs::weakly_canonical(folder / name, error);
  if (error) throw refusal("which cannot be opened: " + error.message());
  if (std::ranges::mismatch(folder, file).in1 != folder.end()) throw refusal("which is outside the dump's folder");
  if (!fs::is_regular_file(fs::symlink_status(file, error))) throw refusal("which is not a file in the dump's folder");
  if (std::ranges::any_of(open_, [&](const fs::path& outer) { return fs::equivalent(outer, file, error); }))
    throw refusal("which is being read already, so that it would never end");
  if (open_.size() == kMaxOpenFiles) throw refusal("and files are nested more than 16 deep");
  open_.push_back(file);
  read(file);
  open_.pop_back();
}

}  // namespace tailrace::dump
