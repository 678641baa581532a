#include "lib/source/dump/contents.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include "lib/base/digest.hpp"
#include "lib/source/dump/folder.hpp"

namespace tailrace::dump {
namespace {

// `mysqldump --tab` writes a .sql and a .txt for each table. Other tools write only scripts.
void survey_scripts(const Folder& folder, Contents& contents) {
  for (const auto& [name, path] : folder.files) {
    if (!lower_case(name).ends_with(".sql")) continue;
    if (const auto rows = folder.files.find(name.substr(0, name.size() - 3) + "txt"); rows != folder.files.end())
      contents.parts.push_back({rows->second, contents.scripts.size(), TextFormat{.escapes_bits = false}, "", true});
    contents.scripts.push_back({path});
  }
  if (contents.scripts.empty()) {
    throw SetupError{fmt::format("the folder {} holds no dump", contents.name),
                     "give a file of SQL, or the folder that mydumper, MySQL Shell or mysqldump --tab wrote"};
  }
}

Contents survey_folder(const std::string& path) {
  const Folder folder{path};
  Contents contents{.name = path, .folder = path, .is_folder = true};
  const auto is_of_mydumper = [](const auto& file) {
    return file.first.starts_with("metadata.partial") || file.first == "metadata" ||
           file.first.ends_with("-schema-create.sql");
  };
  if (folder.files.contains("@.json")) {
    survey_shell(folder, contents);
  } else if (std::ranges::any_of(folder.files, is_of_mydumper)) {
    survey_mydumper(folder, contents);
  } else {
    survey_scripts(folder, contents);
  }
  for (const auto& [name, file] : folder.files)
    contents.stamp = sha256_hex(fmt::format("{}/{}/{}", contents.stamp, name, stamp_of(file)));
  return contents;
}

}  // namespace

Contents survey(const std::string& path) {
  std::error_code error;
  if (path != "-" && std::filesystem::is_directory(path, error)) return survey_folder(path);
  Contents contents{.name = path == "-" ? "standard input" : path, .scripts = {{path}}};
  // Opening /dev/stdin again need not start at the top, even if it is a file.
  if (path != "-" && path != "/dev/stdin" && !path.starts_with("/dev/fd/") && !path.starts_with("/proc/self/fd/") &&
      std::filesystem::is_regular_file(path, error)) {
    contents.folder = std::filesystem::absolute(path).parent_path();
    contents.stamp = stamp_of(path);
  }
  return contents;
}

// It takes the time of the last change of status too, which no program can set back.
std::string stamp_of(const std::filesystem::path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0) return "absent";
  return fmt::format("{}:{}:{}.{}:{}.{}", status.st_ino, status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                     status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace tailrace::dump
