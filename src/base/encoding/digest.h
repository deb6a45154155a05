#pragma once

#include <string>
#include <string_view>

namespace lochan {

/// The first 128 bits of the SHA-256, in hexadecimal. It is the same in every release, so it may be stored.
std::string Digest(std::string_view bytes);

/// These give raw bytes, for the protocols that demand them.
std::string Md5(std::string_view bytes);
std::string Sha256(std::string_view bytes);
std::string HmacSha256(std::string_view key, std::string_view bytes);

}  // namespace lochan
