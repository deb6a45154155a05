#pragma once

#include <array>
#include <string>
#include <vector>

#include "server/http_server.h"

namespace lochan::server {

struct Caller {
  int line = 0;  ///< Of its token in the file, which is how the log names it. 0 without tokens.
  bool may_write = false;
};

/// Who may use the server: those with a token; or, without a token file, programs on this machine.
class Access {
 public:
  explicit Access(const std::string& token_file);

  /// Throws a Failure.
  Caller Admit(const Request& request) const;

 private:
  using Digest = std::array<unsigned char, 32>;

  static Digest DigestOf(std::string_view token);

  std::vector<std::pair<Digest, Caller>> tokens_;
};

}  // namespace lochan::server
