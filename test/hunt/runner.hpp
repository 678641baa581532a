#pragma once

#include <memory>
#include <string>

#include "test/harness/source.hpp"
#include "test/hunt/scenario.hpp"

namespace tailrace::test::hunt {

struct Result {
  enum class Kind {
    equal,
    invalid,    // The server refused the case's own SQL, or the oracle's.
    refused,    // Exit status 2.
    announced,  // Exit status 3.
    // The rest are failures.
    difference,
    wrong_verify,
    crash,
    hang
  };

  Kind kind = Kind::equal;
  std::string detail;
  std::string log;        // What tailrace printed.
  std::string rule;       // The one whose index differs.
  size_t last_entry = 0;  // The script's entries after this one did not run.
  size_t documents = 0;   // How many were compared.

  bool is_failure() const { return kind >= Kind::difference; }
  std::string_view name() const;
};

// Runs scenarios on one kind of server, and keeps a private server for as long as they ask for the same flags.
class Runner {
 public:
  explicit Runner(std::string kind) : kind_(std::move(kind)) {}

  Result run(const Scenario& scenario);

 private:
  std::string kind_;
  Arguments flags_;
  std::shared_ptr<Source> server_;
};

}  // namespace tailrace::test::hunt
