#pragma once

#include <string>
#include <string_view>

namespace lochan {

/// Two digits in lower case for each byte.
template <typename Bytes>
std::string EncodeHex(const Bytes& bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string text;
  for (const unsigned char byte : bytes) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
  return text;
}

}  // namespace lochan
