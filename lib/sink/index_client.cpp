#include "lib/sink/index_client.hpp"

#include <fmt/format.h>

namespace tailrace {

std::optional<SetupError> unfit_for_writing(const std::string& name, const IndexInfo& index) {
  if (index.is_data_stream) {
    return SetupError{fmt::format("{} is a data stream, which cannot replace or delete a document by its id", name),
                      "give the rule another `index`, which no template makes a data stream"};
  }
  if (index.members.size() < 2) return std::nullopt;
  return SetupError{
      fmt::format("the alias {} stands for {}, as it does after a rollover, so a changed row would have two documents",
                  name, fmt::join(index.members, " and ")),
      fmt::format("turn off any policy that rolls it over, and run `tailrace reindex {} --force`", name)};
}

}  // namespace tailrace
