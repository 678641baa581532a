// Any text gives a structure without throwing, and the structure keeps the promises that the engine relies on.
#include <algorithm>
#include <cstdlib>

#include "test/unit/query/shop.hpp"

namespace {

using namespace tailrace;

void require_of_structure(bool holds) {
  if (!holds) std::abort();
}

// A change to any table on the way is seen too.
void check_path(const query::Path& path, const query::Structure& structure) {
  for (size_t hop = 0; hop < path.size(); ++hop) {
    const query::Path prefix(path.begin(), path.begin() + static_cast<ptrdiff_t>(hop) + 1);
    require_of_structure(!path[hop].on.empty() && std::ranges::any_of(structure.reads, [&](const query::Read& read) {
      const auto has = [&](const std::string& column) { return read.columns.contains(column); };
      return read.table == path[hop].table && std::ranges::count(read.paths, prefix) > 0 &&
             std::ranges::all_of(path[hop].on, has, &JoinColumns::value_type::second) &&
             (hop + 1 == path.size() || std::ranges::all_of(path[hop + 1].on, has, &JoinColumns::value_type::first));
    }));
  }
}

void check_structure(const query::Structure& structure, size_t size) {
  for (const query::Read& read : structure.reads) {
    require_of_structure(read.paths.empty() != read.obstacle.empty());
    for (const query::Path& path : read.paths) check_path(path, structure);
  }
  for (const query::Site& site : structure.sites) {
    require_of_structure(site.begin <= site.end && site.end <= size && !site.operands.empty());
    for (const query::Site& other : structure.sites) {
      require_of_structure(other.begin <= site.begin || other.begin > site.end || other.end < site.end);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const query::Shop shop;
  const std::string sql{reinterpret_cast<const char*>(data), size};
  for (const auto dialect : {query::Dialect::mysql, query::Dialect::postgresql}) {
    std::string whole;
    for (const query::Token& token : query::tokenize(sql, dialect)) whole += token.text;
    require_of_structure(whole == sql);
    check_structure(query::read_query(sql, query::Shop::result({"id"}), dialect, shop.resolver()), size);
    check_structure(query::read_expressions({sql}, shop.table("orders"), dialect, shop.resolver()), size);
  }
  return 0;
}
