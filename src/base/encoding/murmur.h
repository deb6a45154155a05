#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace lochan {

/// MurmurHash3, x86, 32 bits.
inline std::uint32_t Murmur3(std::string_view bytes, std::uint32_t seed) {
  std::uint32_t hash = seed;
  for (std::size_t at = 0; at < bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, std::min<std::size_t>(4, bytes.size() - at));
    hash ^= std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
    if (at + 4 <= bytes.size()) hash = std::rotl(hash, 13) * 5 + 0xE6546B64U;
  }
  hash ^= static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16)) * 0x85EBCA6BU;
  hash = (hash ^ (hash >> 13)) * 0xC2B2AE35U;
  return hash ^ (hash >> 16);
}

}  // namespace lochan
