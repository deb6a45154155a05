#pragma once

#include <string>
#include <string_view>

namespace lochan {

/// The first 128 bits of the SHA-256, in hexadecimal. It is the same in every release, so it may be stored.
std::string Digest(std::string_view bytes);

}  // namespace lochan
