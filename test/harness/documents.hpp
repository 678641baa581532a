// What an index should hold, and how that compares with what it does hold.
#pragma once

#include <string>
#include <vector>

#include "test/harness/json.hpp"
#include "test/harness/verdict.hpp"

namespace tailrace::test {

struct Document {
  std::string id;
  Json source;
  std::string routing;  // Only of those read from an index.
};

using Documents = std::vector<Document>;

Documents operator+(Documents first, const Documents& second);

// Whether both hold the same ids, once each, with the same content.
Verdict same_documents(const Documents& want, const Documents& got);

Documents with_id_prefix(Documents documents, const std::string& prefix);
Documents without(Documents documents, const std::vector<std::string>& fields);

struct Relation {
  std::string field;
  std::string outer;  // This column of the outer document equals...
  std::string inner;  // ...this one of the embedded.
  bool many = false;
};

// What an embed makes of these documents. Arrays keep the order of `inner`.
Documents embed(Documents outer, const Documents& inner, const Relation& relation);

// Replaces each link row in the array `field` by its member `target`: an embed through a link table.
Documents skip_links(Documents documents, const std::string& field, const std::string& target);

}  // namespace tailrace::test
