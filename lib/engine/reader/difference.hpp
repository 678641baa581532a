#pragma once

#include <boost/json/value.hpp>

#include "lib/engine/reader/table_reader.hpp"

namespace tailrace {

// One field in which two documents differ. A value is JSON text, cut if it is long, and empty if the field is missing.
struct Difference {
  std::string field;
  std::string expected;
  std::string found;
};

// Compares documents with what an index with these mappings returns.
class Comparison {
 public:
  explicit Comparison(const boost::json::value& mappings = {});

  // False if a pipeline or the mapping alters the stored content.
  bool is_possible(const RoutePlan& plan) const { return source_is_whole_ && plan.rule().pipeline.empty(); }
  // Whether the index gives back the very bytes that it was sent.
  bool is_verbatim(const RoutePlan& plan) const {
    return is_possible(plan) && !plan.rule().write_updates && vectors_.empty();
  }
  // Compares by meaning, so the order of fields and the spelling of values do not matter. If the rule writes updates,
  // only the rule's own fields are compared.
  std::vector<Difference> differences(const Document& expected, std::string_view found) const;

 private:
  bool source_is_whole_;
  std::set<std::string> vectors_;  // Elasticsearch 9.2 and later do not give these fields back.
};

// Whether a stored field may hold a column that the rule leaves out, and so must not be shown.
bool may_leak(const RoutePlan& plan, const std::string& field, const boost::json::value& stored);

}  // namespace tailrace
