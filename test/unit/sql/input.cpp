#include "lib/source/dump/input.hpp"

#include <unistd.h>

#include <array>
#include <filesystem>

#include "lib/base/errors.hpp"
#include "test/unit/sql/support.hpp"

namespace tailrace::dump {
namespace {

using namespace std::string_literals;

struct TemporaryFile {
  explicit TemporaryFile(const std::string& content) { std::ofstream{path, std::ios::binary} << content; }
  ~TemporaryFile() { ::unlink(path.c_str()); }

  std::string path = std::filesystem::temp_directory_path() / ("tailrace-input-" + std::to_string(::getpid()));
};

std::string read_all(const std::string& path) {
  Input input{path};
  std::string text;
  std::array<char, 100> block{};
  while (const size_t size = input.read(block)) text.append(block.data(), size);
  CHECK(input.bytes_read() == input.total_bytes());
  return text;
}

std::string unpacked(const std::string& content) { return read_all(TemporaryFile{content}.path); }

}  // namespace

TEST_CASE("a dump is unpacked by its content, through all of its members") {
  const std::string plain = read_fixture("dump/mariadb-gtid.sql");
  const std::string packed = read_fixture("dump/mariadb-gtid.sql"s + GENERATE("", ".gz", ".zst"));
  CHECK(unpacked(packed + packed) == plain + plain);
  CHECK(unpacked("").empty());
}

TEST_CASE("an archive that is cut or damaged is refused by name") {
  std::string packed = read_fixture("dump/mariadb-gtid.sql"s + GENERATE(".gz", ".zst"));
  for (const size_t size : {size_t{4}, packed.size() / 2, packed.size() - 1}) {
    CHECK_THROWS_WITH(unpacked(packed.substr(0, size)),
                      ContainsSubstring("tailrace-input") && ContainsSubstring("cut"));
  }
  packed[packed.size() / 2] ^= 1;
  CHECK_THROWS_AS(unpacked(packed), SetupError);
}

TEST_CASE("what is no dump is named for what it is") {
  CHECK_THROWS_WITH(read_all("absent.sql"), ContainsSubstring("absent.sql: No such file"));
  CHECK_THROWS_WITH(read_all(TAILRACE_SOURCE_DIR), ContainsSubstring("Is a directory"));
  CHECK_THROWS_WITH(unpacked("PK\3\4"), ContainsSubstring("zip"));
  CHECK_THROWS_WITH(unpacked("BZh9"), ContainsSubstring("bzip2"));
  CHECK_THROWS_WITH(unpacked("\3757zXZ"), ContainsSubstring("xz"));
  CHECK_THROWS_WITH(unpacked("\xff\xfe-"), ContainsSubstring("UTF-16"));
}

}  // namespace tailrace::dump
