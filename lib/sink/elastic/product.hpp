#pragma once

#include <boost/json/value.hpp>

#include "lib/document/mapping.hpp"

namespace tailrace {

// The kind of server that a sink is.
struct Product {
  SinkFlavour flavour = SinkFlavour::elasticsearch;
  std::string name;  // With its version. Empty if the server does not tell.
  bool is_too_old = false;

  bool is_opensearch() const { return flavour == SinkFlavour::opensearch || flavour == SinkFlavour::opensearch_knn; }
  bool is_serverless() const { return flavour == SinkFlavour::elasticsearch_serverless; }
};

// Reads the answer to GET /, which does not show plugins. Returns nothing if it is not that of a known product.
std::optional<Product> product_in(const boost::json::value& root);

}  // namespace tailrace
