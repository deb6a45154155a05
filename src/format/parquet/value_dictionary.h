#pragma once

#include <parquet/types.h>

#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace lochan {

/// Numbers the distinct values of a column chunk, in the order in which they come. `T` is a number, which
/// counts by its bits, or a parquet::ByteArray, whose bytes must outlive the dictionary.
template <typename T>
class ValueDictionary {
 public:
  std::span<const T> values() const { return values_; }

  std::uint32_t NumberOf(const T& value) {
    const std::uint64_t key = KeyOf(value);
    std::size_t at = PlaceOf(key);
    for (; slots_[at].number != kFree; at = (at + 1) & (slots_.size() - 1)) {
      if (slots_[at].key == key && IsSame(values_[slots_[at].number], value)) return slots_[at].number;
    }
    const auto number = static_cast<std::uint32_t>(values_.size());
    slots_[at] = {key, number};
    values_.push_back(value);
    if (values_.size() * 4 > slots_.size()) Grow();
    return number;
  }

 private:
  static constexpr bool kHasStrings = std::is_same_v<T, parquet::ByteArray>;
  static constexpr std::uint32_t kFree = UINT32_MAX;
  static constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t number = kFree;
  };

  template <typename Word>
  static std::uint64_t Load(const std::uint8_t* bytes) {
    Word word = 0;
    std::memcpy(&word, bytes, sizeof(word));
    return word;
  }

  // A number, or a string of under 8 bytes, is its own key. A longer string's is a hash, with the top bit
  // set.
  static std::uint64_t KeyOf(const T& value) {
    std::uint64_t key = 0;
    if constexpr (kHasStrings) {
      const auto [size, bytes] = value;
      key = std::uint64_t{size} << 56;
      if (size >= 8) {
        for (std::uint32_t at = 0; at + 8 < size; at += 8) key = Mixed(key ^ Load<std::uint64_t>(bytes + at));
        return Mixed(key ^ Load<std::uint64_t>(bytes + size - 8)) | std::uint64_t{1} << 63;
      }
      if (size >= 4)
        return key | Load<std::uint32_t>(bytes) | Load<std::uint32_t>(bytes + size - 4) << 8 * (size - 4);
      if (size > 0) key |= bytes[0] | bytes[size / 2] << 8 | bytes[size - 1] << 16;
    } else {
      std::memcpy(&key, &value, sizeof(value));
    }
    return key;
  }

  // For two values with one key.
  static bool IsSame([[maybe_unused]] const T& known, [[maybe_unused]] const T& value) {
    if constexpr (kHasStrings) return value.len < 8 || std::string_view(known) == std::string_view(value);
    return true;
  }

  static std::uint64_t Mixed(std::uint64_t key) { return (key ^ key >> 32) * kGoldenRatio; }
  std::size_t PlaceOf(std::uint64_t key) const { return Mixed(key) >> shift_; }

  void Grow() {
    std::vector<Slot> old(slots_.size() * 4);
    old.swap(slots_);
    shift_ -= 2;
    for (const Slot& slot : old) {
      if (slot.number == kFree) continue;
      std::size_t at = PlaceOf(slot.key);
      while (slots_[at].number != kFree) at = (at + 1) & (slots_.size() - 1);
      slots_[at] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  int shift_ = 64 - 8;
  std::vector<T> values_;
};

}  // namespace lochan
