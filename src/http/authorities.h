#pragma once

#include <string>

namespace lochan {

/// The file of the certificate authorities that this machine trusts: the one that SSL_CERT_FILE names, or
/// else the distribution's. Empty if there is none, which leaves the choice to the library.
std::string SystemAuthorities();

}  // namespace lochan
