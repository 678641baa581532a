// Runs the code blocks of docs/recipes.md.
#include <fmt/core.h>

#include "test/catch.hpp"
#include "test/harness/sandbox.hpp"

namespace tailrace::test {
namespace {

struct Block {
  std::string heading;
  std::string language;
  std::string text;
};

std::vector<Block> code_blocks(const std::string& markdown) {
  std::vector<Block> blocks;
  std::string heading;
  bool is_open = false;
  for (const std::string& line : split(markdown, '\n')) {
    if (line.starts_with("```")) {
      is_open = !is_open;
      if (is_open) blocks.push_back({heading, line.substr(3)});
    } else if (is_open) {
      blocks.back().text += line + '\n';
    } else if (line.starts_with('#')) {
      heading = line;
    }
  }
  return blocks;
}

// The request is "METHOD /INDEX/...", and perhaps a body on further lines.
Verdict comes_to_answer(const Sandbox& box, const std::string& request, const std::string& answer) {
  const size_t line_end = request.find('\n');
  const auto words = split(request.substr(0, line_end), ' ');
  const std::string target = '/' + box.index("") + words.at(1).substr(1);
  std::string fault;
  const bool agrees = eventually([&] {
    box.search.try_call("POST", '/' + box.index("") + "*/_refresh");
    const auto reply = box.search.try_call(words.at(0), target, request.substr(line_end + 1));
    fault = reply.status == 200 ? difference(Json::parse(answer), Json::parse(reply.body)) : reply.body;
    return reply.status == 200 && fault.empty();
  });
  return {agrees, fault};
}

}  // namespace

TEST_CASE("each recipe gives the answer that the manual shows", "[mysql][mariadb]") {
  const auto blocks = code_blocks(read_file(TAILRACE_SOURCE_DIR "/docs/recipes.md"));
  const Sandbox box;
  std::string rules;
  for (const auto& [heading, language, text] : blocks) {
    if (language == "toml") rules += replace_all(text, "index = \"", "index = \"" + box.index(""));
    // Its first line is a comment with the file's name.
    if (language == "jsonc") write_file(box.folder / split(text, '\n').at(0).substr(3), text);
  }
  box.sql(blocks.at(0).text);
  box.configure({.rules = rules});
  CHECK(box.run({"check"}).mentions("no problems and no warnings"));
  REQUIRE(box.catch_up().ok());

  auto service = box.start();
  for (size_t at = 1; at < blocks.size(); ++at) {
    const auto& [heading, language, text] = blocks[at];
    INFO(heading << '\n' << service.log());
    if (language == "sql") {
      box.sql(text);
    } else if (language == "http") {
      REQUIRE(comes_to_answer(box, text, blocks.at(++at).text));
    } else {
      CHECK((language == "toml" || language == "jsonc"));
    }
  }
  CHECK(box.run({"verify"}).ok());
  CHECK_FALSE(contains(service.log(), "reconcil"));
}

}  // namespace tailrace::test
