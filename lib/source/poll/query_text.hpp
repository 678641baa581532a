// A rule's query as text. Strings, quoted names and comments are passed over, by the vendor's own rules.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/config/config.hpp"

namespace tailrace::polling {

class QueryText {
 public:
  QueryText(std::string_view sql, SourceConfig::Vendor vendor);

  bool has_parameter() const { return pieces_.size() > 1; }
  // Whether a LIMIT or FETCH cuts the whole result short.
  bool is_limited() const { return is_limited_; }
  // With `literal` for each :sql_last_value.
  std::string with(std::string_view literal) const;

 private:
  std::vector<std::string> pieces_;
  bool is_limited_ = false;
};

}  // namespace tailrace::polling
