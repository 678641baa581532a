#pragma once

#include <string>

#include "test/harness/files.hpp"

namespace tailrace::test {

// Paths of PEM files.
struct Identity {
  std::string certificate;
  std::string key;
};

// A new certificate authority, whose files go with it.
class Authority {
 public:
  Authority();

  const std::string& certificate() const { return own_.certificate; }
  // `alt_name` is as OpenSSL writes it: "IP:127.0.0.1" or "DNS:db.example".
  Identity issue(const std::string& name, const std::string& alt_name = "IP:127.0.0.1") const;

 private:
  TempFolder folder_;
  Identity own_;
};

}  // namespace tailrace::test
