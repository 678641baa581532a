#pragma once

#include <boost/json/value.hpp>
#include <stop_token>

#include "lib/config/config.hpp"

namespace tailrace {

// The result of `explain` for one id. It never holds a value of a column that a rule leaves out.
struct Explanation {
  struct Source {
    std::string table;
    std::string rule;                                         // The rule's file and line.
    std::vector<std::pair<std::string, std::string>> values;  // By column, for display.
  };
  struct Copy {
    std::string routing;
    std::string body;  // JSON, or why it is not shown.
    std::string member;
  };

  // `uncompared` means that the document is in place, but the index does not store what it was sent.
  // `unknown` means that the source could not be read.
  enum class Verdict { agree, differ, uncompared, unknown };

  std::vector<Source> rows;
  std::vector<std::string> links;  // How changes to other tables reach the document.
  std::string pipeline;            // One that the expected document passes before it is stored.
  std::vector<Copy> expected;
  std::vector<Copy> stored;
  Verdict verdict = Verdict::agree;
  std::vector<std::string> reasons;  // Sentences.
};

// It only reads, and need not own the state. `status` is the service's, as JSON.
Explanation explain_document(const Config& config, const std::string& index, const std::string& id,
                             const boost::json::value& status, const std::stop_token& stop);

}  // namespace tailrace
