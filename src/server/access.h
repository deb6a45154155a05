#pragma once

#include <array>
#include <string>
#include <vector>

#include "server/http_server.h"

namespace lochan::server {

struct Caller {
  int line = 0;  ///< The line of its token in the token file. The log identifies callers by it.
  bool may_write = false;
};

/// The file with the token of a server that was given none: `lochan/serve.token` in the user's state
/// directory.
std::string OwnTokenFile();

/// Who may use the server: those with a token.
class Access {
 public:
  /// Without `token_file`, the one token is that in OwnTokenFile(), which is made if it is not there.
  explicit Access(const std::string& token_file);

  /// Throws a Failure.
  Caller Admit(const Request& request) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest DigestOf(std::string_view token);

  std::vector<std::pair<Digest, Caller>> tokens_;
};

}  // namespace lochan::server
