#pragma once

#include <cstring>
#include <string_view>

namespace lochan {

/// The number at the start of `bytes`, which must hold all of it.
template <typename Number>
Number LittleEndian(std::string_view bytes) {
  Number value{};
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is checked by callers.
  std::memcpy(&value, bytes.data(), sizeof(value));
  return value;
}

}  // namespace lochan
