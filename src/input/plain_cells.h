#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "base/text.h"

/// Quick parsers for the spellings that programs write, which nearly all cells of a large file have. A cell
/// that they turn down may still be a value: ParseCell() decides.
namespace lochan {

/// Digits with perhaps a minus sign and a decimal point: `-12.50`.
struct PlainDecimal {
  static constexpr int kMostDigits = 18;  ///< On each side of the point.

  [[gnu::always_inline]] static std::optional<PlainDecimal> Parse(std::string_view text) {
    PlainDecimal number{.is_negative = text.starts_with('-')};
    text.remove_prefix(number.is_negative ? 1 : 0);
    if (!text.empty() && text.size() <= 8)
      return number.ReadShort(text) ? std::optional(number) : std::nullopt;
    const char* at = text.data();
    const char* const end = text.data() + text.size();
    const auto take_digits = [&] {
      const char* const start = at;
      for (; at != end && IsDigit(*at); ++at) number.digits = number.digits * 10 + (*at - '0');
      return static_cast<int>(at - start);
    };
    number.whole = take_digits();
    if (at != end) {
      if (*at++ != '.') return std::nullopt;
      number.scale = take_digits();
      if (at != end || number.scale == 0 || number.scale > kMostDigits) return std::nullopt;
    }
    if (number.whole == 0 || number.whole > kMostDigits) return std::nullopt;
    return number;
  }

  /// Whether `digits` holds them all.
  bool is_exact() const { return whole + scale <= kMostDigits; }
  std::int64_t unscaled() const {
    return is_negative ? -static_cast<std::int64_t>(digits) : static_cast<std::int64_t>(digits);
  }

  std::uint64_t digits = 0;  ///< Without the point.
  int whole = 0;             ///< The count of digits before the point,
  int scale = 0;             ///< and after it.
  bool is_negative = false;

 private:
  // One to eight bytes in the high end of a word, the last byte highest. It reads nothing outside the text.
  [[gnu::always_inline]] static std::uint64_t WordOf(std::string_view text) {
    const std::size_t size = text.size();
    if (size < 4) {
      const auto byte = [&](std::size_t at) {
        return std::uint64_t{static_cast<unsigned char>(text[at])} << (8 * (8 - size + at));
      };
      return byte(0) | byte(size / 2) | byte(size - 1);
    }
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::memcpy(&first, text.data(), sizeof(first));
    std::memcpy(&last, text.data() + size - sizeof(last), sizeof(last));
    return std::uint64_t{first} << (8 * (8 - size)) | std::uint64_t{last} << 32;
  }

  // Works on all the bytes at once. A loop over them would be mispredicted whenever the length changes.
  [[gnu::always_inline]] bool ReadShort(std::string_view text) {
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    const int size = static_cast<int>(text.size());
    std::uint64_t word = WordOf(text) ^ (kEachByte * '0' << (8 * (8 - size)));
    // The top bit of each byte that is above 9.
    const std::uint64_t others = (((word & kEachByte * 0x7F) + kEachByte * 0x76) | word) & kEachByte * 0x80;
    whole = size;
    if (others != 0) {
      const int point = std::countr_zero(others) / 8;
      scale = 7 - point;
      whole = size - scale - 1;
      if ((others & (others - 1)) != 0 || scale == 0 || whole == 0 || text[whole] != '.') return false;
      const std::uint64_t before = (std::uint64_t{1} << (8 * point)) - 1;
      word = (word & before) << 8 | (word & ~before << 8);
    }
    // Join neighbouring digits into pairs, then into fours, and then all eight.
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    digits = (word * 10'000 + (word >> 32)) & 0xFFFFFFFF;
    return true;
  }
};

/// The number that two digits spell, or a large one.
inline unsigned TwoDigitsAt(std::string_view text, std::size_t at) {
  const auto tens = static_cast<unsigned>(text[at] - '0');
  const auto ones = static_cast<unsigned>(text[at + 1] - '0');
  return tens > 9 || ones > 9 ? 9999 : tens * 10 + ones;
}

/// The years that every timestamp type holds.
inline constexpr unsigned kFirstPlainYear = 1678;
inline constexpr unsigned kLastPlainYear = 2261;
/// The first day of each of their months, and of the next, in days since 1970.
extern const std::array<std::int32_t, (kLastPlainYear + 1 - kFirstPlainYear) * 12 + 1> kMonthStarts;

/// `2026-05-01`, in days since 1970.
[[gnu::always_inline]] inline std::optional<std::int32_t> ParsePlainDate(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return std::nullopt;
  const unsigned year = TwoDigitsAt(text, 0) * 100 + TwoDigitsAt(text, 2);
  const unsigned month = TwoDigitsAt(text, 5);
  const unsigned day = TwoDigitsAt(text, 8);
  if (year < kFirstPlainYear || year > kLastPlainYear || month < 1 || month > 12) return std::nullopt;
  const std::int32_t* start = &kMonthStarts[(year - kFirstPlainYear) * 12 + month - 1];
  if (day < 1 || static_cast<std::int32_t>(day) > start[1] - start[0]) return std::nullopt;
  return start[0] + static_cast<std::int32_t>(day) - 1;
}

/// A cell as the two parsers above see it. At most one of them takes it.
struct PlainCell {
  PlainDecimal number;
  std::int32_t day = 0;
  bool is_number = false;
  bool is_day = false;
};

/// `2026-05-01 12:00:00`, perhaps with a `T`, up to six digits of fraction, and a `Z`.
struct PlainTimestamp {
  static std::optional<PlainTimestamp> Parse(std::string_view text) {
    constexpr std::size_t kLeastSize = 19;
    const bool is_utc = text.ends_with('Z');
    if (is_utc) text.remove_suffix(1);
    if (text.size() < kLeastSize || text.size() == kLeastSize + 1 || text.size() > kLeastSize + 7)
      return std::nullopt;
    const std::optional<std::int32_t> day = ParsePlainDate(text.substr(0, 10));
    const std::array<std::int64_t, 3> time = {TwoDigitsAt(text, 11), TwoDigitsAt(text, 14),
                                              TwoDigitsAt(text, 17)};
    if (!day || (text[10] != ' ' && text[10] != 'T') || text[13] != ':' || text[16] != ':' || time[0] > 23 ||
        time[1] > 59 || time[2] > 59 || (text.size() > kLeastSize && text[kLeastSize] != '.'))
      return std::nullopt;
    std::int64_t micros = *day * std::int64_t{86'400} + time[0] * 3600 + time[1] * 60 + time[2];
    for (std::size_t at = kLeastSize + 1; at < kLeastSize + 7; ++at) {
      const char digit = at < text.size() ? text[at] : '0';
      if (!IsDigit(digit)) return std::nullopt;
      micros = micros * 10 + (digit - '0');
    }
    return PlainTimestamp{micros, is_utc};
  }

  std::int64_t micros;
  bool is_utc;
};

}  // namespace lochan
