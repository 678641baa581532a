#include "lib/source/catalog_feed.hpp"

#include "lib/source/survey.hpp"

namespace tailrace {

void CatalogFeed::run(Receiver& receiver, const std::stop_token& stop) {
  const auto database = connect_(stop);
  const Catalog tables = survey(receiver.needs(), *database, false);
  require_named_tables(receiver.needs(), tables, receiver.followed(), *database);
  receiver.follow(tables, newcomers_, Binding::strict);
  receiver.publish(receiver.position());
}

}  // namespace tailrace
