// A rule's query, split into tokens. Strings, quoted names and comments are recognised by the vendor's own rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config.hpp"

namespace tailrace::polling {

class QueryText {
 public:
  QueryText(std::string_view sql, SourceConfig::Vendor vendor);

  bool has_parameter() const;
  // Whether a LIMIT or FETCH cuts the whole result short.
  bool is_limited() const { return is_limited_; }
  // Returns the query with `literal` for each :sql_last_value.
  std::string with(std::string_view literal) const;
  // Returns the query for a read of all rows. A lower bound, `x > :sql_last_value`, becomes `x IS NOT NULL`, because no
  // constant is below every value. Other uses of the parameter get `literal`.
  std::string without_lower_bounds(std::string_view literal) const;
  // Whether each use of the parameter is such a lower bound.
  bool has_only_lower_bounds() const;

 private:
  std::optional<size_t> operator_of_lower_bound(size_t parameter) const;

  std::vector<std::string> tokens_;
  bool is_limited_ = false;
};

}  // namespace tailrace::polling
