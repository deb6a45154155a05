#pragma once

#include <emmintrin.h>

#include <cstdint>

namespace lochan {

/// Sixteen bytes of text, which are compared all at once. Each result has a bit for each byte.
class SixteenBytes {
 public:
  static constexpr int kSize = 16;

  explicit SixteenBytes(const char* start)
      : bytes_(_mm_loadu_si128(reinterpret_cast<const __m128i*>(start))) {}

  template <typename... Characters>
  std::uint32_t AnyOf(Characters... wanted) const {
    __m128i found = _mm_setzero_si128();
    ((found = _mm_or_si128(found, _mm_cmpeq_epi8(bytes_, _mm_set1_epi8(wanted)))), ...);
    return _mm_movemask_epi8(found);
  }

  /// The bytes below a space.
  std::uint32_t Controls() const {
    return _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_min_epu8(bytes_, _mm_set1_epi8(' ' - 1)), bytes_));
  }

 private:
  __m128i bytes_;
};

}  // namespace lochan
