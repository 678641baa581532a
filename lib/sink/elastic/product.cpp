#include "lib/sink/elastic/product.hpp"

#include <sstream>

#include "lib/base/json.hpp"

namespace tailrace {

std::optional<Product> product_in(const boost::json::value& root) {
  using enum SinkFlavour;
  const auto number = text_at(root, "/version/number");
  const auto build = text_at(root, "/version/build_flavor");
  if (number.empty()) return std::nullopt;
  if (build == "serverless") return Product{elasticsearch_serverless, "Elasticsearch Serverless"};
  // For the sake of old clients, OpenSearch can claim to be version 7.10.2. It then names itself only in its tagline.
  if (text_at(root, "/version/distribution") == "opensearch" ||
      text_at(root, "/tagline").find("OpenSearch") != std::string::npos) {
    return Product{opensearch, number == "7.10.2" ? "OpenSearch in compatibility mode" : "OpenSearch " + number};
  }
  std::pair<unsigned, unsigned> version;
  char dot = 0;
  std::istringstream{number} >> version.first >> dot >> version.second;
  const auto is_before = [&](unsigned major, unsigned minor) { return version < std::pair{major, minor}; };
  Product product{elasticsearch, "Elasticsearch " + number, is_before(7, 17)};
  if (is_before(8, 11)) product.flavour = is_before(8, 2) ? elasticsearch_oldest : elasticsearch_old;
  // OpenSearch was made from this build, which has none of Elastic's own types.
  if (build == "oss") product.flavour = opensearch;
  return product;
}

}  // namespace tailrace
