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

// Compares documents with what an index with these mappings and settings returns.
class Comparison {
 public:
  struct Result {
    std::vector<Difference> differences;
    // The index has left out or rounded a value, which may or may not be right.
    bool is_partial = false;
  };

  explicit Comparison(const boost::json::value& mappings = {}, const boost::json::value& settings = {});

  // False if a pipeline, the mapping or a setting alters the stored content.
  bool is_possible(const RoutePlan& plan) const { return source_is_whole_ && plan.rule().pipeline.empty(); }
  // Whether the index gives back the very bytes that it was sent.
  bool is_verbatim(const RoutePlan& plan) const {
    return is_possible(plan) && !plan.rule().write_updates && vectors_.empty();
  }
  // Compares by meaning, so the order of fields and the spelling of values do not matter. If the rule writes updates,
  // only the rule's own fields are compared.
  Result compare(const Document& expected, std::string_view found) const;

 private:
  enum class Vector {
    rounded,   // It may come back with the precision of a float.
    left_out,  // It may also not come back at all, as from Elasticsearch 9.2 on.
    inferred,  // The sink makes it from the field's text.
  };

  void find_vectors(const boost::json::value& mapping, const std::string& path, Vector usual);
  bool may_come_back_as(const boost::json::value& sent, const boost::json::value& stored,
                        const std::string& path) const;

  bool source_is_whole_;
  // By their dotted paths. To handle them, the sink parses the whole document and writes it anew.
  std::map<std::string, Vector> vectors_;
};

// Whether a stored field may hold a column that the rule leaves out, and so must not be shown.
bool may_leak(const RoutePlan& plan, const std::string& field, const boost::json::value& stored);

}  // namespace tailrace
