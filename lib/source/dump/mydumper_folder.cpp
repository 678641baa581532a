// The layout of mydumper: `metadata`, `shop-schema-create.sql`, `shop.item-schema.sql` and `shop.item.00000.sql`.
#include "lib/source/dump/folder.hpp"
#include "protocol/dump/mydumper_metadata.hpp"
#include "protocol/dump/place.hpp"
#include "protocol/sql/lexer.hpp"

namespace tailrace::dump {
namespace {

std::optional<std::string> before_ending(const std::string& name, std::string_view ending) {
  return name.ends_with(ending) ? std::optional{name.substr(0, name.size() - ending.size())} : std::nullopt;
}

// Newer versions name the files of a database "mydumper_0" if its own name has unusual characters.
std::string created_database(const Folder& folder, const std::string& file, const std::string& otherwise) {
  const std::string text = folder.read(file);
  const sql::Context context;
  return with_file(file, [&] {
    for (sql::Lexer in{text, context}; in.peek().kind != sql::Token::Kind::end; in.next()) {
      if (!in.accept("CREATE DATABASE")) continue;
      in.accept("IF NOT EXISTS");
      return in.name_or_string();
    }
    return otherwise;
  });
}

// Version 0.10 leaves the dots in names as they are.
std::string database_of(const std::string& stem, const std::map<std::string, std::string>& databases) {
  for (size_t dot = stem.rfind('.'); dot != std::string::npos && dot > 0; dot = stem.rfind('.', dot - 1)) {
    if (const auto found = databases.find(stem.substr(0, dot)); found != databases.end()) return found->second;
  }
  return stem.substr(0, stem.find('.'));
}

// The name of a file of rows has the table's stem, and then any number of chunk numbers.
std::optional<size_t> script_of_chunk(std::string stem, const std::map<std::string, size_t>& scripts) {
  while (!scripts.contains(stem)) {
    const size_t dot = stem.find_last_not_of("0123456789");
    if (dot == std::string::npos || stem[dot] != '.') return std::nullopt;
    stem.resize(dot);
  }
  return scripts.at(stem);
}

bool holds_definitions(const std::string& name) {
  static constexpr std::array kKinds{"", "-create", "-view", "-triggers", "-post", "-sequence"};
  return std::ranges::any_of(kKinds,
                             [&](const char* kind) { return name.ends_with(fmt::format("-schema{}.sql", kind)); });
}

}  // namespace

void survey_mydumper(const Folder& folder, Contents& contents) {
  const std::string text = folder.read("metadata");
  auto metadata = with_file((folder.path / "metadata").string(), [&] { return parse_mydumper_metadata(text); });
  if (!metadata.is_finished) throw folder.incomplete("its file `metadata` has no line \"Finished dump at\"");
  contents.position = metadata.position;

  std::map<std::string, std::string> databases;
  for (const auto& [name, path] : folder.files) {
    if (const auto stem = before_ending(name, "-schema-create.sql"))
      databases[*stem] = created_database(folder, name, *stem);
  }
  std::map<std::string, size_t> scripts;
  for (const auto& [name, path] : folder.files) {
    const auto stem = before_ending(name, "-schema.sql");
    // A view has a table that stands in for it.
    if (!stem || folder.files.contains(*stem + "-schema-view.sql")) continue;
    scripts[*stem] = contents.scripts.size();
    contents.scripts.push_back({path, database_of(*stem, databases), metadata.rows[*stem]});
  }
  for (const auto& [name, path] : folder.files) {
    const auto stem = before_ending(name, ".sql");
    if (!stem || holds_definitions(name)) continue;
    if (const auto script = script_of_chunk(*stem, scripts)) {
      contents.parts.push_back({path, *script});
    } else if (contents.scripts.empty()) {
      throw folder.incomplete("no file defines the table of " + name);
    }
  }
}

}  // namespace tailrace::dump
