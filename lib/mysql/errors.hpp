#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

#include "lib/base/errors.hpp"

namespace tailrace::mysql {

// The server refused a query or a dump, for a reason that waiting will not cure.
class ServerError : public std::runtime_error {
 public:
  ServerError(uint16_t error_code, const std::string& message) : std::runtime_error{message}, code{error_code} {}

  uint16_t code;
};

// Whether an error of the server says that it is busy or going away.
bool is_passing(uint16_t error_code);

// The server was silent for longer than the connection allows.
class Timeout : public Outage {
 public:
  using Outage::Outage;
};

}  // namespace tailrace::mysql
