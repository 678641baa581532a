// The rules of the model's config, and the documents that they should make.
#pragma once

#include "test/simulation/model/source.hpp"

namespace tailrace::simulation {

// An index with the rows of one table.
struct View {
  std::string index;
  size_t table;
  bool embeds_shelf = false;
};

inline const View kItemsView{"items", kItems};
inline const View kStockView{"stock", kItems, true};
inline const View kShelvesView{"shelves", kShelves};
inline const std::array kViews{kItemsView, kStockView, kShelvesView};

struct ExpectedDocument {
  DocumentRef ref;
  std::string body;
  bool is_flawed = false;  // It has to be a dead letter.
};

// The part of the config that an operator edits. It applies to both views of the items.
struct Rules {
  enum class Filter { none, live, live_on_low_shelves, rejects_all };

  Filter filter = Filter::live;
  bool routes_by_shelf = false;

  // It has a rule for each of kViews, in that order.
  Config config() const;
  // This is worked out here, and not by the product.
  std::optional<ExpectedDocument> document(const View& view, size_t id, const Snapshot& rows) const;
};

}  // namespace tailrace::simulation
