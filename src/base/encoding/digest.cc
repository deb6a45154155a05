#include "base/encoding/digest.h"

#include <openssl/sha.h>

#include <array>

#include "base/encoding/hex.h"

namespace lochan {

std::string Digest(std::string_view bytes) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), digest.data());
  return EncodeHex(digest).substr(0, 32);
}

}  // namespace lochan
