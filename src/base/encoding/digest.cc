#include "base/encoding/digest.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/encoding/hex.h"
#include "base/errors.h"

namespace lochan {
namespace {

std::string Hashed(const EVP_MD* algorithm, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(algorithm), '\0');
  if (EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr,
                 algorithm, nullptr) != 1)
    Fail(ErrorCode::kUnsupported, "OpenSSL refuses to compute {}. Check its configuration.",
         EVP_MD_get0_name(algorithm));
  return digest;
}

}  // namespace

std::string Digest(std::string_view bytes) { return EncodeHex(Sha256(bytes).substr(0, 16)); }

std::string Md5(std::string_view bytes) { return Hashed(EVP_md5(), bytes); }

std::string Sha256(std::string_view bytes) { return Hashed(EVP_sha256(), bytes); }

std::string HmacSha256(std::string_view key, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(EVP_sha256()), '\0');
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
       reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

}  // namespace lochan
