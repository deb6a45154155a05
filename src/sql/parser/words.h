#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "base/sql_cursor.h"

namespace lochan {

/// Keywords or symbols.
using Words = std::initializer_list<std::string_view>;

inline bool IsOneOf(const Token& token, Words words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return token.Is(word); });
}

}  // namespace lochan
