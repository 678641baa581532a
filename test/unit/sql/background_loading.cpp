#include "lib/source/dump/background_loading.hpp"

#include "lib/source/dump/packed_rows.hpp"
#include "test/catch.hpp"

namespace tailrace::dump {
namespace {

// Notes the first cell of each row, after its own name.
struct NotingLoader : TableLoader {
  NotingLoader(std::string its_name, std::vector<std::string>& all_notes)
      : name{std::move(its_name)}, notes{all_notes} {}

  const Places& wanted() const override { return places; }
  void add(Row row) override {
    if (row[0].text == "bad") throw SetupError{"a bad row", "mend it"};
    notes.push_back(name + std::string{row[0].text});
  }

  std::string name;
  std::vector<std::string>& notes;
  Places places;
};

TEST_CASE("rows that are loaded in the background keep their order, across tables and large rows") {
  std::vector<std::string> notes;
  std::vector<std::string> wanted;
  const std::array loaders{std::make_shared<NotingLoader>("a", notes), std::make_shared<NotingLoader>("b", notes)};
  BackgroundLoading loading;
  for (size_t number = 0; number < 5000; ++number) {
    const auto& loader = loaders.at(number / 1500 % 2);
    const std::string id = std::to_string(number);
    const std::string text(number % 2000 == 999 ? 2 * kBatchBytes : 2000, 'x');
    loading.add(loader, std::array{Cell::of(id), Cell::of(text)});
    wanted.push_back(loader->name + id);
  }
  loading.finish();
  CHECK(notes == wanted);
}

TEST_CASE("what a loader throws in the background reaches the caller, and no later row is added") {
  std::vector<std::string> notes;
  const auto loader = std::make_shared<NotingLoader>("", notes);
  const std::string text(kBatchBytes / 3, 'x');
  BackgroundLoading loading;
  const auto load_all = [&] {
    for (int number = 0; number < 100; ++number)
      loading.add(loader, std::array{Cell::of(number == 7 ? "bad" : "good"), Cell::of(text)});
    loading.finish();
  };
  CHECK_THROWS_AS(load_all(), SetupError);
  CHECK(notes.size() == 7);
}

}  // namespace
}  // namespace tailrace::dump
