#include "http/authorities.h"

#include <unistd.h>

#include "base/process.h"

namespace lochan {

std::string SystemAuthorities() {
  if (std::string chosen = Environment("SSL_CERT_FILE"); !chosen.empty()) return chosen;
  for (const char* path : {
           "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Red Hat, Fedora, Amazon Linux
           "/etc/pki/tls/certs/ca-bundle.crt",                   // Their older releases
           "/etc/ssl/ca-bundle.pem",                             // SUSE
       }) {
    if (access(path, R_OK) == 0) return path;
  }
  return "";
}

}  // namespace lochan
