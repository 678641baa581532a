#include "test/harness/certificates.hpp"

#include "test/harness/process.hpp"

namespace tailrace::test {
namespace {

Identity make_identity(const TempFolder& folder, const std::string& name, const Arguments& more) {
  Identity made{folder / (name + ".crt"), folder / (name + ".key")};
  output_of(Arguments{"openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "2", "-subj", "/CN=" + name,
                      "-out", made.certificate, "-keyout", made.key} +
            more);
  return made;
}

}  // namespace

Authority::Authority() : own_(make_identity(folder_, folder_.path().filename(), {})) {}

Identity Authority::issue(const std::string& name, const std::string& alt_name) const {
  return make_identity(folder_, name,
                       {"-CA", own_.certificate, "-CAkey", own_.key, "-addext", "subjectAltName=" + alt_name, "-addext",
                        "basicConstraints=CA:FALSE"});
}

}  // namespace tailrace::test
